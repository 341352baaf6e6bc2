// The extension module. It hands plain data to the Python package, which holds the public classes.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "checkpoint.h"
#include "custom_op.h"
#include "errors.h"
#include "export.h"
#include "flow.h"
#include "formats/mindir/model.h"
#include "formats/onnx/model.h"
#include "formulas.h"
#include "kernels/random.h"
#include "plugins.h"
#include "reports.h"
#include "tracing.h"
#include "why.h"

namespace mindspore {
namespace {

using InputSpecs = std::vector<std::pair<std::string, std::string>>;

onnx::LoadOptions Options(const InputSpecs &inputs, const symbolic::Bindings &dims) {
  onnx::LoadOptions options{.dims = dims};
  for (const auto &[name, type] : inputs) options.inputs.push_back({name, type});
  return options;
}

void BindOnnxModel(py::module_ &module) {
  using onnx::Model;
  const auto without_gil = py::call_guard<py::gil_scoped_release>();
  BindCheckedModel<Model>(module, "OnnxModel")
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
    .def_property_readonly("has_external_data", &Model::has_external_data)
    .def("dump", [](const Model &model) { return Text(model.Dump()); })
    .def("annotated", [](const Model &model) { return py::bytes(model.Annotated()); })
    .def("save_annotated", &Model::SaveAnnotated, without_gil);
}

void BindMindirModel(py::module_ &module) {
  using mindir::Model;
  BindCheckedModel<Model>(module, "MindirModel")
    .def_static(
      "load",
      [](const std::filesystem::path &path, const InputSpecs &inputs, const symbolic::Bindings &dims) {
        return Model::Load(path, Options(inputs, dims));
      },
      py::call_guard<py::gil_scoped_release>())
    .def("dump", [](const Model &model) { return Text(model.Dump()); });
}

}  // namespace
}  // namespace mindspore

PYBIND11_MODULE(_native, module) {
  pybind11::register_local_exception_translator(mindspore::TranslateError);
  mindspore::BindOnnxModel(module);
  mindspore::BindMindirModel(module);
  mindspore::BindFormulas(module);
  mindspore::BindPlugins(module);
  mindspore::BindTracing(module);
  mindspore::BindFlow(module);
  mindspore::BindWhy(module);
  mindspore::BindExport(module);
  mindspore::BindCheckpoint(module);
  mindspore::RegisterCustomOp();
  module.def("seed_random_ops", mindspore::kernels::SeedRandomOps);
  module.def("write_atomically", [](const std::filesystem::path &path, std::string_view bytes) {
    mindspore::formats::WriteAtomically(path, {&bytes, 1});
  });
}
