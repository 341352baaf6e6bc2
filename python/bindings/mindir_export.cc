#include "mindir_export.h"

#include <pybind11/functional.h>
#include <pybind11/stl/filesystem.h>

#include "formats/mindir/model.h"
#include "formats/mindir/save.h"
#include "formats/onnx/model.h"
#include "reports.h"

namespace mindspore {
namespace {

using Progress = decltype(formats::SaveOptions::progress);

/// Gives the warnings. The interpreter stays locked, since the graph may be shared with other Python threads.
template <typename Model>
py::list SaveMindir(const Model &model, const std::filesystem::path &path, bool external_weights,
                    const Progress &progress) {
  const auto interruptible = [&progress](uint64_t written, uint64_t total) {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (progress) progress(written, total);
  };
  return DiagnosticRows(mindir::Save(model.graph(), model.report(), path, {external_weights, interruptible}));
}

template <typename... Models>
void BindFor(py::module_ &module) {
  (module.def("save_mindir", SaveMindir<Models>, py::arg("model"), py::arg("path"), py::arg("external_weights") = false,
              py::arg("progress") = py::none()),
   ...);
}

}  // namespace

void BindMindirExport(py::module_ &module) { BindFor<onnx::Model, mindir::Model, TracedModel>(module); }

}  // namespace mindspore
