#include "formats/mindir/model.h"

#include "formats/mindir/reader/import.h"
#include "formats/mindir/record.h"
#include "ir/dump.h"

namespace mindspore::mindir {

Model Model::Load(const std::filesystem::path &path, const LoadOptions &options) {
  const ModelFile file(path);
  // The record has what MindSpore's graph cannot say, such as the names of sizes.
  if (HasRecord(file)) {
    RecordedModel recorded = ReadRecord(file, options);
    return {std::move(recorded.graph), std::move(recorded.report)};
  }
  auto [graph, report] = reader::Import(file, options);
  return {std::move(graph), std::move(report)};
}

std::string Model::Dump() const { return DumpIR(graph_); }

}  // namespace mindspore::mindir
