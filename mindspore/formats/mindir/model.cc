#include "formats/mindir/model.h"

#include "formats/mindir/reader/import.h"
#include "ir/dump.h"

namespace mindspore::mindir {

Model Model::Load(const std::filesystem::path &path, const LoadOptions &options) {
  const ModelFile file(path);
  // A record of primir's own graph, where the file has one, takes precedence here.
  auto [graph, report] = reader::Import(file, options);
  return {std::move(graph), std::move(report)};
}

std::string Model::Dump() const { return DumpIR(graph_); }

}  // namespace mindspore::mindir
