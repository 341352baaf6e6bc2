// The extension module that runs models.

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "errors.h"
#include "formats/onnx/model.h"
#include "runtime/executable.h"
#include "utils/text.h"

namespace mindspore {
namespace {

using kernels::Array;
using runtime::Executable;

/// NumPy computes a dtype's name in Python, which takes longer than a small model's kernels.
class DTypes {
 public:
  TypeId FromNumPy(const py::dtype &dtype, const std::string &input) {
    if (const auto found = ours_.find(dtype.num()); found != ours_.end()) return found->second;
    const auto name = dtype.attr("name").cast<std::string>();
    const std::optional<TypeId> known = DTypeFromName(name);
    if (!known || DTypeBits(*known) != 8 * static_cast<size_t>(dtype.itemsize())) {
      throw TypeError(
        fmt::format("the input '{}' has the dtype {}, which cannot be computed with", Escaped(input), name));
    }
    return ours_[dtype.num()] = *known;
  }

  const py::object &ToNumPy(TypeId dtype) {
    py::object &theirs = theirs_[dtype];
    if (!theirs) theirs = py::module_::import("primir._arrays").attr("dtype_named")(DTypeName(dtype));
    return theirs;
  }

 private:
  std::map<int, TypeId> ours_;
  std::map<TypeId, py::object> theirs_;
};

class Runner {
 public:
  Runner(const onnx::Model &model, int threads, bool debug)
      : executable_(model.graph(), {.threads = threads, .debug = debug}) {}

  /// The arrays are aligned and in native byte order.
  py::list Run(const std::map<std::string, py::array> &given) {
    std::map<std::string, Array> inputs;
    for (const auto &[name, array] : given) {
      const TypeId dtype = dtypes_.FromNumPy(array.dtype(), name);
      kernels::Extents strides(array.strides(), array.strides() + array.ndim());
      for (int64_t &stride : strides) stride /= array.itemsize();
      inputs.emplace(name,
                     Array::View(dtype, const_cast<void *>(array.data()), {array.shape(), strides.size()}, strides));
    }
    std::vector<Array> results;
    {
      const py::gil_scoped_release unlocked;
      results = executable_.Run(inputs);
    }
    py::list arrays;
    for (Array &result : results) arrays.append(ToNumPy(std::move(result)));
    return arrays;
  }

  std::tuple<size_t, size_t, size_t> MemoryUse() const {
    const auto [arena, peak_live, scratch] = executable_.memory_use();
    return {arena, peak_live, scratch};
  }

 private:
  py::array ToNumPy(Array result) {
    auto kept = std::make_unique<Array>(std::move(result));
    const py::capsule owner(kept.get(), [](void *array) { delete static_cast<Array *>(array); });
    const Array &array = *kept.release();
    try {
      return {dtypes_.ToNumPy(array.dtype()), array.shape(), array.bytes(), owner};
    } catch (const py::error_already_set &error) {
      // NumPy limits the sizes even of an empty array.
      if (!error.matches(PyExc_ValueError)) throw;
      throw ValueError(fmt::format("NumPy cannot hold the result {}", array));
    }
  }

  Executable executable_;
  DTypes dtypes_;
};

}  // namespace
}  // namespace mindspore

PYBIND11_MODULE(_runtime, module) {
  namespace py = pybind11;
  using mindspore::Runner;
  py::register_local_exception_translator(mindspore::TranslateError);
  py::class_<Runner>(module, "Runner")
    // Tensors are read from the model's bytes, which Python may own.
    .def(py::init<const mindspore::onnx::Model &, int, bool>(), py::keep_alive<1, 2>())
    .def("run", &Runner::Run)
    .def("memory_use", &Runner::MemoryUse, py::call_guard<py::gil_scoped_release>());
}
