// The extension module. It hands plain data to the Python package, which holds the public classes.

#include <pybind11/functional.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "checkpoint.h"
#include "custom_op.h"
#include "description.h"
#include "errors.h"
#include "export.h"
#include "flow.h"
#include "formats/mindir/model.h"
#include "formats/onnx/model.h"
#include "formats/output_file.h"
#include "formulas.h"
#include "interpreter.h"
#include "kernels/random.h"
#include "load_options.h"
#include "plugins.h"
#include "reports.h"
#include "simplify.h"
#include "tracing.h"
#include "why.h"

namespace mindspore {
namespace {

void BindOnnxModel(py::module_ &module) {
  using onnx::Model;
  const auto without_gil = py::call_guard<Unlocked>();
  BindCheckedModel<Model>(module, "OnnxModel")
    .def_static(
      "load",
      [](const std::filesystem::path &path, const InputSpecs &inputs, const symbolic::Bindings &dims,
         const InputValues &values) { return Model::Load(path, LoadOptionsOf(inputs, dims, values)); },
      py::arg(), py::arg(), py::arg(), py::arg("values") = InputValues(), without_gil)
    .def_static(
      "parse",
      [](const py::bytes &data, const InputSpecs &inputs, const symbolic::Bindings &dims, const InputValues &values) {
        const std::string_view bytes = data;
        const Unlocked unlocked;
        return Model::Parse({bytes, nullptr}, LoadOptionsOf(inputs, dims, values));
      },
      py::arg(), py::arg(), py::arg(), py::arg("values") = InputValues(), py::keep_alive<0, 1>())
    .def("dump", [](const Model &model) { return Text(model.Dump()); })
    .def("annotated",
         [](const Model &model) {
           py::bytes bytes;
           model.WriteAnnotated([&bytes](size_t size) {
             bytes = py::bytes(nullptr, size);
             return PyBytes_AS_STRING(bytes.ptr());
           });
           return bytes;
         })
    .def("save_annotated", &Model::SaveAnnotated, without_gil)
    .def("save", SaveOnnxModel);
}

void BindMindirModel(py::module_ &module) {
  using mindir::Model;
  BindCheckedModel<Model>(module, "MindirModel")
    .def_static(
      "load",
      [](const std::filesystem::path &path, const InputSpecs &inputs, const symbolic::Bindings &dims) {
        return Model::Load(path, LoadOptionsOf(inputs, dims));
      },
      py::call_guard<Unlocked>())
    .def("dump", [](const Model &model) { return Text(model.Dump()); });
}

}  // namespace
}  // namespace mindspore

PYBIND11_MODULE(_native, module) {
  pybind11::register_local_exception_translator(mindspore::TranslateError);
  // Daemon threads may still be in a kernel when the static objects are destroyed.
  Py_AtExit(mindspore::StopWorkForExit);
  mindspore::BindOnnxModel(module);
  mindspore::BindMindirModel(module);
  mindspore::BindDescription(module);
  mindspore::BindFormulas(module);
  mindspore::BindPlugins(module);
  mindspore::BindTracing(module);
  mindspore::BindFlow(module);
  mindspore::BindWhy(module);
  mindspore::BindSimplify(module);
  mindspore::BindExport(module);
  mindspore::BindCheckpoint(module);
  mindspore::RegisterCustomOp();
  module.def("seed_random_ops", mindspore::kernels::SeedRandomOps);
  module.def("copy_access", mindspore::formats::CopyAccess);
  module.def("write_atomically", [](const std::filesystem::path &path, std::string_view bytes) {
    mindspore::formats::WriteAtomically(path, {&bytes, 1});
  });
}
