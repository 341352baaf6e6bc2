#include "formats/onnx/source_lines.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <optional>

#include "formats/onnx/views.h"
#include "utils/text.h"

namespace mindspore::onnx {
namespace {

constexpr std::string_view kTracebackKey = "pkg.torch.onnx.stack_trace";
constexpr std::string_view kScopesKey = "pkg.torch.onnx.name_scopes";

struct Frame {
  std::string_view file;
  std::string_view line;
  std::string_view text;
};

/// Reads a line that has `before`, a Python file's name, `between`, a number and `after`.
std::optional<Frame> ReadFrame(std::string_view text, std::string_view before, std::string_view between,
                               std::string_view after) {
  const size_t middle = text.rfind(between);
  if (!text.starts_with(before) || middle == std::string_view::npos || middle <= before.size()) return std::nullopt;
  const std::string_view rest = text.substr(middle + between.size());
  const size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
  if (digits == 0 || !(after.empty() ? digits == rest.size() : rest.substr(digits).starts_with(after))) {
    return std::nullopt;
  }
  return Frame{text.substr(before.size(), middle - before.size()), rest.substr(0, digits)};
}

std::vector<std::string_view> TrimmedLines(std::string_view text) {
  std::vector<std::string_view> lines;
  for (const absl::string_view line : absl::StrSplit(absl::string_view(text.data(), text.size()), '\n')) {
    const absl::string_view trimmed = absl::StripAsciiWhitespace(line);
    lines.emplace_back(trimmed.data(), trimmed.size());
  }
  return lines;
}

/// Python's form, which `torch.export` records. The innermost frame comes first in the result.
std::vector<Frame> ReadTraceback(std::string_view traceback) {
  std::vector<Frame> frames;
  for (const std::string_view line : TrimmedLines(traceback)) {
    if (const std::optional<Frame> frame = ReadFrame(line, "File \"", "\", line ", ",")) {
      frames.push_back(*frame);
    } else if (!frames.empty() && frames.back().text.empty()) {
      frames.back().text = line;
    }
  }
  std::ranges::reverse(frames);
  return frames;
}

/// TorchScript writes `net.py(12): forward` for each frame from the innermost on, and primir `net.py:12`.
std::vector<Frame> ReadDocString(std::string_view doc) {
  std::vector<Frame> frames;
  for (const std::string_view line : TrimmedLines(doc)) {
    std::optional<Frame> frame = ReadFrame(line, "", "(", "): ");
    if (!frame) frame = ReadFrame(line, "", ":", "");
    if (frame && frame->file.ends_with(".py")) frames.push_back(*frame);
  }
  return frames;
}

bool IsInsidePyTorch(const Frame &frame) {
  return std::ranges::any_of(std::array{"-packages/torch/", "-packages\\torch\\"},
                             [&](const char *folder) { return frame.file.find(folder) != std::string_view::npos; });
}

std::string SourceLineOf(std::string_view node) {
  std::vector<Frame> frames;
  proto::Entry traceback;
  for (FieldReader reader(node); const Field *field = reader.Next();) {
    if (field->number() == proto::Node::kDocStringFieldNumber && frames.empty()) frames = ReadDocString(field->bytes());
    if (field->number() != proto::Node::kMetadataPropsFieldNumber) continue;
    if (auto entry = Parsed<proto::Entry>(field->bytes()); entry.key() == kTracebackKey) traceback = std::move(entry);
  }
  if (traceback.has_value()) frames = ReadTraceback(traceback.value());
  const auto own = std::ranges::find_if_not(frames, IsInsidePyTorch);
  if (own == frames.end()) return "";
  return Escaped(fmt::format("{}:{}{}{}", own->file, own->line, own->text.empty() ? "" : ": ", own->text));
}

}  // namespace

std::map<std::string, std::string, std::less<>> ReadSourceLines(const formats::SharedBytes &file) {
  std::map<std::string, std::string, std::less<>> lines;
  try {
    for (std::vector graphs = {ReadModel(file.view).graph}; !graphs.empty();) {
      const GraphView graph = ReadGraph(graphs.back(), file);
      graphs.pop_back();
      for (const std::string_view bytes : graph.nodes) {
        const NodeView node = ReadNode(bytes);
        const std::string line = SourceLineOf(bytes);
        const auto [entry, is_new] = lines.try_emplace(std::string(node.Where()), line);
        if (entry->second != line) entry->second.clear();
        for (const std::string_view encoded : node.attributes) {
          const AttributeView attribute = ReadAttribute(encoded);
          if (attribute.kind == proto::Attribute::GRAPH) graphs.push_back(attribute.bytes);
        }
      }
    }
  } catch (const Malformed &) {
    return {};  // The damage is in a part that checking does not need.
  }
  std::erase_if(lines, [](const auto &entry) { return entry.second.empty(); });
  return lines;
}

std::map<std::string, std::string, std::less<>> ReadModuleScopes(const formats::SharedBytes &file) {
  std::map<std::string, std::string, std::less<>> scopes;
  try {
    const GraphView graph = ReadGraph(ReadModel(file.view).graph, file);
    for (const std::string_view node : graph.nodes) {
      for (FieldReader reader(node); const Field *field = reader.Next();) {
        if (field->number() != proto::Node::kMetadataPropsFieldNumber) continue;
        const auto entry = Parsed<proto::Entry>(field->bytes());
        if (entry.key() == kScopesKey) scopes.try_emplace(std::string(ReadNode(node).Where()), entry.value());
      }
    }
  } catch (const Malformed &) {
    return {};
  }
  return scopes;
}

}  // namespace mindspore::onnx
