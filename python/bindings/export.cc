#include "export.h"

#include <pybind11/functional.h>
#include <pybind11/stl/filesystem.h>

#include "formats/mindir/model.h"
#include "formats/onnx/model.h"
#include "formats/onnx/save.h"
#include "reports.h"

namespace mindspore {
namespace {

using Progress = decltype(formats::SaveOptions::progress);

/// The interpreter stays locked, since the graph may be shared with other Python threads.
template <typename Model>
void SaveOnnx(const Model &model, const std::filesystem::path &path, int64_t opset, bool external_weights,
              const Progress &progress) {
  const auto interruptible = [&progress](uint64_t written, uint64_t total) {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (progress) progress(written, total);
  };
  onnx::Save(model.graph(), model.report(), path, {external_weights, interruptible}, opset);
}

template <typename... Models>
void BindFor(py::module_ &module) {
  (module.def("save_onnx", SaveOnnx<Models>, py::arg("model"), py::arg("path"), py::arg("opset") = onnx::kDefaultOpset,
              py::arg("external_weights") = false, py::arg("progress") = py::none()),
   ...);
}

}  // namespace

void BindOnnxExport(py::module_ &module) { BindFor<onnx::Model, mindir::Model, TracedModel>(module); }

}  // namespace mindspore
