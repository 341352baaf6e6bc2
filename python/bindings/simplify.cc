#include "simplify.h"

#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "formats/onnx/model.h"
#include "formats/onnx/simplify/samples.h"
#include "formats/onnx/simplify/simplify.h"
#include "interpreter.h"
#include "load_options.h"

namespace mindspore {

void BindSimplify(pybind11::module_ &module) {
  namespace py = pybind11;
  using onnx::Simplified, onnx::SimplifyOptions;
  using Strings = std::vector<std::string>;
  const auto without_gil = py::call_guard<Unlocked>();
  py::class_<SimplifyOptions>(module, "SimplifyOptions")
    .def(py::init([](const InputSpecs &types, const symbolic::Bindings &dims, const InputValues &values,
                     const Strings &skip, const Strings &keep, const Strings &inputs, const Strings &outputs,
                     bool trust_labels) {
      return SimplifyOptions{LoadOptionsOf(types, dims, values), skip, keep, inputs, outputs, trust_labels};
    }));
  const auto row = [](const onnx::Census &census) {
    py::dict operators;
    for (const auto &[name, count] : census.operators) operators[py::bytes(name)] = count;
    return py::make_tuple(operators, census.bytes);
  };
  py::class_<Simplified>(module, "Simplified")
    .def_static("load", &Simplified::Load, without_gil)
    .def_static(
      "parse",
      [](const py::bytes &data, const SimplifyOptions &options) {
        const std::string_view bytes = data;
        const Unlocked unlocked;
        return Simplified::Parse({bytes, nullptr}, options);
      },
      py::keep_alive<0, 1>())
    .def_static("pass_names", &Simplified::PassNames)
    .def("before", [row](const Simplified &model) { return row(model.before()); })
    .def("after", [row](const Simplified &model) { return row(model.after()); })
    .def("encoded", [](const Simplified &model) { return py::bytes(model.Encoded()); })
    .def("save", &Simplified::Save, without_gil);
  module.def("sample_shapes", [](const onnx::Model &model) { return onnx::SampleShapes(model.report()); });
}

}  // namespace mindspore
