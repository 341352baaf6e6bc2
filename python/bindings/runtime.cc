// The extension module that runs models and single ops.

#include "compiler/gradient.h"
#include "formats/mindir/model.h"
#include "formats/onnx/model.h"
#include "interpreter.h"
#include "kernels/eager.h"
#include "pull_back.h"
#include "reports.h"
#include "run_values.h"
#include "runtime/cpu/device.h"
#include "runtime/cpu/threads.h"
#include "runtime/executable.h"

namespace mindspore {
namespace {

using kernels::Array;
using runtime::Executable;
using Inputs = std::map<std::string, py::object>;
using Names = std::vector<std::string>;

py::list ToNumPy(std::vector<Array> results) {
  py::list arrays;
  for (Array &result : results) arrays.append(OutputOf(std::move(result)));
  return arrays;
}

/// Whether `inputs` is a dict from names to arrays of numbers that the runtime can look at as they are.
bool AreViewable(py::handle inputs) {
  if (PyDict_CheckExact(inputs.ptr()) == 0) return false;
  for (const auto &[name, value] : py::reinterpret_borrow<py::dict>(inputs)) {
    if (PyUnicode_CheckExact(name.ptr()) == 0 || PyUnicode_IS_ASCII(name.ptr()) == 0 ||
        !py::isinstance<py::array>(value))
      return false;
    const auto array = py::reinterpret_borrow<py::array>(value);
    const py::dtype dtype = array.dtype();
    const bool is_native = dtype.byteorder() == '=' || dtype.byteorder() == '|';
    // A broadcast array may be too large to copy, which Python says better.
    if (std::count(array.strides(), array.strides() + array.ndim(), 0) != 0 && array.size() > 1) return false;
    // Aligned strides are whole elements, except for complex numbers and text.
    if (!is_native || (array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_) == 0 ||
        std::string_view("biuf").find(dtype.kind()) == std::string_view::npos)
      return false;
  }
  return true;
}

class Runner {
 public:
  template <typename Model>
  Runner(const Model &model, int threads, bool debug, const Names &skipped = {}, const std::string &device = "")
      : executable_(model.graph(), {.threads = threads,
                                    .debug = debug,
                                    .device = device,
                                    .skipped_passes = skipped,
                                    .was_traced = std::same_as<Model, TracedModel>}) {}

  py::list Run(const Inputs &given) { return Run(given, nullptr); }

  py::list Profile(const Inputs &given) {
    std::vector<runtime::StepProfile> steps;
    Run(given, &steps);
    py::list rows;
    for (const auto &[op, where, start, seconds, flops, bytes] : steps) {
      rows.append(py::make_tuple(Text(op), Text(where), start, seconds, flops, bytes));
    }
    return rows;
  }

  py::list Run(const Inputs &given, std::vector<runtime::StepProfile> *profile) {
    std::map<std::string, Array> inputs;
    for (const auto &input : given) {
      inputs.emplace(input.first,
                     InputOf(input.second, [&] { return fmt::format("the input '{}'", Escaped(input.first)); }));
    }
    std::vector<Array> results;
    std::vector<size_t> extended;
    {
      const Unlocked unlocked;
      results = executable_.Run(inputs, profile, &extended);
    }
    py::list arrays = ToNumPy(std::move(results));
    for (const size_t i : extended) {
      if (py::isinstance<py::array>(arrays[i])) {
        py::detail::array_proxy(arrays[i].ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
      } else {
        arrays[i].cast<DeviceArray &>().is_read_only = true;
      }
    }
    return arrays;
  }

  DeviceArray Upload(const py::array &values) {
    const Array view = ViewOf(values, [] { return std::string("the array"); });
    const Unlocked unlocked;
    return {executable_.Upload(view)};
  }

  std::tuple<size_t, size_t, size_t> MemoryUse() const {
    const auto [arena, peak_live, scratch] = executable_.memory_use();
    return {arena, peak_live, scratch};
  }

 private:
  Executable executable_;
};

/// For tests: a runner of the outputs and the gradients, which takes a seed for each output, and the results' types.
std::pair<Runner, std::vector<std::string>> RunnerOfGradients(const onnx::Model &model,
                                                              const std::vector<size_t> &inputs, int order) {
  struct {
    FuncGraphPtr built;
    const FuncGraphPtr &graph() const { return built; }
  } gradients{model.graph()};
  const compiler::GradientOptions options{.parameters = inputs, .seeds = compiler::GradientOptions::Seeds::kInputs};
  do {
    gradients.built = compiler::Differentiate(gradients.built, options, model.report().context);
  } while (--order > 0);
  std::vector<std::string> types;
  for (const AbstractBasePtr &type : gradients.built->output()->abstract()->as<abstract::AbstractTuple>()->elements()) {
    types.push_back(type->ToString());
  }
  return {Runner(gradients, 1, false), std::move(types)};
}

py::list Evaluate(py::handle op, const py::list &given, const py::dict &attrs) {
  const PrimitivePtr primitive = PrimitiveOf(op, attrs);
  const std::vector<kernels::Operand> operands = ListOf(given, EagerOperand);
  std::vector<Array> results;
  {
    const Unlocked unlocked;
    runtime::RegisterCpuKernels();
    results =
      kernels::Evaluate(*primitive, operands,
                        {.device = std::string(runtime::kCpu),
                         .environment = std::make_shared<kernels::Environment>(nullptr, runtime::SplitAmongThreads)});
  }
  return ToNumPy(std::move(results));
}

}  // namespace
}  // namespace mindspore

PYBIND11_MODULE(_runtime, module) {
  namespace py = pybind11;
  using mindspore::Runner;
  py::register_local_exception_translator(mindspore::TranslateError);
  mindspore::BindDeviceArray(module);
  py::class_<Runner>(module, "Runner")
    // Tensors are read from the model's bytes, which Python may own.
    .def(py::init<const mindspore::onnx::Model &, int, bool, mindspore::Names, std::string>(), py::keep_alive<1, 2>())
    .def(py::init<const mindspore::mindir::Model &, int, bool, mindspore::Names, std::string>())
    .def(py::init<const mindspore::TracedModel &, int, bool, mindspore::Names, std::string>())
    .def("run", py::overload_cast<const mindspore::Inputs &>(&Runner::Run))
    .def("upload", &Runner::Upload)
    .def("profile", &Runner::Profile)
    .def("memory_use", &Runner::MemoryUse, py::call_guard<mindspore::Unlocked>());
  py::class_<mindspore::Primitive, mindspore::PrimitivePtr>(module, "Primitive")
    .def_property_readonly("name", [](const mindspore::Primitive &primitive) { return primitive.name(); });
  module.def("are_viewable", mindspore::AreViewable);
  module.def("pull_back", mindspore::PullBack);
  module.def("evaluate", mindspore::Evaluate);
  module.def("runner_of_gradients", mindspore::RunnerOfGradients);
  module.def(
    "require_device", [](const std::string &name) { mindspore::runtime::DeviceFor(name, 0); },
    py::call_guard<mindspore::Unlocked>());
  module.def("pass_names", mindspore::runtime::PassNames);
  module.attr("MAX_THREADS") = mindspore::runtime::kMaxThreads;
}
