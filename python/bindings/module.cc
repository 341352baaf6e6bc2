// The extension module. It hands plain data to the Python package, which holds the public classes.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "errors.h"
#include "formats/onnx/model.h"

namespace mindspore {
namespace {

using InputSpecs = std::vector<std::pair<std::string, std::string>>;

onnx::LoadOptions Options(const InputSpecs &inputs, const symbolic::Bindings &dims) {
  onnx::LoadOptions options{.dims = dims};
  for (const auto &[name, type] : inputs) options.inputs.push_back({name, type});
  return options;
}

py::list Values(const onnx::Model &model, const std::vector<compiler::NamedType> &values) {
  py::list rows;
  for (const auto &[name, type] : values) {
    const auto *tensor = type->as<abstract::AbstractTensor>();
    py::object dtype = py::none();
    py::object shape = py::none();
    if (tensor != nullptr && tensor->dtype() != kTypeUnknown) dtype = py::cast(DTypeName(tensor->dtype()));
    if (tensor != nullptr && tensor->has_rank()) {
      py::list dims;
      for (const Dim dim : tensor->dims())
        dim.is_static() ? dims.append(dim.value()) : dims.append(Text(model.Spell(dim)));
      shape = py::tuple(dims);
    }
    rows.append(py::make_tuple(Text(name), dtype, shape));
  }
  return rows;
}

py::list Requirements(const onnx::Model &model) {
  py::list rows;
  for (const auto &[condition, op, where] : model.report().requirements) {
    rows.append(py::make_tuple(condition.ToString(), Text(op), Text(where)));
  }
  return rows;
}

py::list Diagnostics(const onnx::Model &model) {
  py::list rows;
  for (const compiler::Diagnostic &diagnostic : model.report().diagnostics) {
    rows.append(py::make_tuple(diagnostic.is_error() ? "error" : "warning", Text(diagnostic.message),
                               Text(diagnostic.where), diagnostic.kind == compiler::Diagnostic::Kind::kTypeError));
  }
  return rows;
}

void BindOnnxModel(py::module_ &module) {
  using onnx::Model;
  const auto without_gil = py::call_guard<py::gil_scoped_release>();
  py::class_<Model>(module, "OnnxModel")
    .def_static(
      "load",
      [](const std::filesystem::path &path, const InputSpecs &inputs, const symbolic::Bindings &dims) {
        return Model::Load(path, Options(inputs, dims));
      },
      without_gil)
    .def_static(
      "parse",
      [](const py::bytes &data, const InputSpecs &inputs, const symbolic::Bindings &dims) {
        const std::string_view bytes = data;
        const py::gil_scoped_release unlocked;
        return Model::Parse({bytes, nullptr}, Options(inputs, dims));
      },
      py::keep_alive<0, 1>())
    .def_property_readonly("ok", [](const Model &model) { return model.report().ok(); })
    .def_property_readonly("has_external_data", &Model::has_external_data)
    .def("inputs", [](const Model &model) { return Values(model, model.report().inputs); })
    .def("outputs", [](const Model &model) { return Values(model, model.report().outputs); })
    .def("requirements", Requirements)
    .def("diagnostics", Diagnostics)
    .def("coverage",
         [](const Model &model) {
           const auto [nodes, exact, inexact, unknown] = model.report().coverage;
           return std::tuple(nodes, exact, inexact, unknown);
         })
    .def("dump", [](const Model &model) { return Text(model.Dump()); })
    .def("annotated", [](const Model &model) { return py::bytes(model.Annotated()); })
    .def("save_annotated", &Model::SaveAnnotated, without_gil);
}

}  // namespace
}  // namespace mindspore

PYBIND11_MODULE(_native, module) {
  pybind11::register_local_exception_translator(mindspore::TranslateError);
  mindspore::BindOnnxModel(module);
  module.def("write_atomically", [](const std::filesystem::path &path, std::string_view bytes) {
    mindspore::formats::WriteAtomically(path, {&bytes, 1});
  });
}
