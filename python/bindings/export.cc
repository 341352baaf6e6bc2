#include "export.h"

#include <pybind11/functional.h>
#include <pybind11/stl/filesystem.h>

#include "formats/mindir/model.h"
#include "formats/mindir/save.h"
#include "formats/onnx/model.h"
#include "formats/onnx/save.h"
#include "reports.h"

namespace mindspore {
namespace {

/// The interpreter stays locked while saving, since the graph may be shared with other Python threads.
Progress Interruptible(const Progress &progress) {
  return [&progress](uint64_t written, uint64_t total) {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (progress) progress(written, total);
  };
}

template <typename Model>
void BindSaving(py::module_ &module) {
  module.def(
    "save_onnx",
    [](const Model &model, const std::filesystem::path &path, int64_t opset, bool external, const Progress &progress) {
      onnx::Save(model.graph(), model.report(), path, {external, Interruptible(progress)}, opset);
    },
    py::arg("model"), py::arg("path"), py::arg("opset") = onnx::kDefaultOpset, py::arg("external_weights") = false,
    py::arg("progress") = py::none());
  module.def(
    "save_mindir",
    [](const Model &model, const std::filesystem::path &path, bool external, const Progress &progress) {
      return DiagnosticRows(mindir::Save(model.graph(), model.report(), path, {external, Interruptible(progress)}));
    },
    py::arg("model"), py::arg("path"), py::arg("external_weights") = false, py::arg("progress") = py::none());
}

}  // namespace

void SaveOnnxModel(const onnx::Model &model, const std::filesystem::path &path, std::optional<int64_t> opset,
                   bool external, const Progress &progress) {
  model.Save(path, {external, Interruptible(progress)}, opset);
}

void BindExport(py::module_ &module) {
  BindSaving<onnx::Model>(module);
  BindSaving<mindir::Model>(module);
  BindSaving<TracedModel>(module);
}

}  // namespace mindspore
