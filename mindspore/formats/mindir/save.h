#pragma once

#include <filesystem>
#include <vector>

#include "compiler/report.h"
#include "formats/save_options.h"
#include "ir/func_graph.h"

namespace mindspore::mindir {

/// Writes a checked graph as MindIR: in MindSpore's ops, and beside that exactly as it is, for primir to read back.
///
/// Gives a warning for each op that MindSpore cannot run. Only primir runs such a file. Throws ValueError or TypeError
/// for a faulty graph or an op that is defined in Python, and FileError. A failure leaves an earlier model as it was.
std::vector<compiler::Diagnostic> Save(const FuncGraphPtr &graph, const compiler::Report &report,
                                       const std::filesystem::path &path, const formats::SaveOptions &options = {});

}  // namespace mindspore::mindir
