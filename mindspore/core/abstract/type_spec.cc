#include "abstract/type_spec.h"

#include <vector>

#include "utils/text.h"

namespace mindspore::abstract {
namespace {

std::string_view Trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

/// The parts between commas that stand outside brackets. A last comma is allowed, as in Python.
std::vector<std::string_view> SplitDims(std::string_view text) {
  std::vector<std::string_view> parts;
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    depth += static_cast<int>(text[i] == '(') - static_cast<int>(text[i] == ')');
    if (text[i] != ',' || depth != 0) continue;
    parts.push_back(Trimmed(text.substr(start, i - start)));
    start = i + 1;
  }
  if (start < text.size()) parts.push_back(Trimmed(text.substr(start)));
  return parts;
}

}  // namespace

AbstractTensorPtr ParseTypeSpec(std::string_view spec, const symbolic::NameResolver &resolve,
                                absl::FunctionRef<Dim(size_t axis)> unnamed) {
  const auto malformed = [spec](const std::string &why) {
    return UsageError(fmt::format("cannot read the type '{}': {}", Escaped(spec), why));
  };
  const std::string_view text = Trimmed(spec);
  const size_t open = text.find('[');
  if (open == std::string_view::npos || !text.ends_with(']')) throw malformed("write it like f32[batch,3,H,W]");
  const std::string_view dtype_name = Trimmed(text.substr(0, open));
  const std::optional<TypeId> dtype = DTypeFromName(dtype_name);
  if (!dtype) {
    throw malformed(fmt::format("'{}' is not a dtype, such as f32, float16, i64 or bool", Escaped(dtype_name)));
  }

  const std::string_view inside = Trimmed(text.substr(open + 1, text.size() - open - 2));
  if (inside == "...") return std::make_shared<AbstractTensor>(*dtype, Shape::UnknownRank());
  DimVector dims;
  for (const std::string_view part : SplitDims(inside)) {
    if (dims.size() == kMaxRank) throw malformed(fmt::format("the rank is above the limit of {}", kMaxRank));
    const std::optional<Dim> dim =
      part == "?" || part == "-1" || part == "None" ? unnamed(dims.size()) : symbolic::ParseDim(part, resolve);
    if (!dim) throw malformed(fmt::format("'{}' is not a size, a name or a formula", Escaped(part)));
    if (dim->range().hi < 0) throw malformed(fmt::format("the size {} is negative", Escaped(part)));
    dims.push_back(*dim);
  }
  return std::make_shared<AbstractTensor>(*dtype, Shape(std::move(dims)));
}

AbstractTensorPtr ParseTypeSpec(std::string_view spec, symbolic::Context &context) {
  const auto declare = [&](std::string_view name) {
    const std::optional<Dim> known = context.FindSymbol(name);
    return known ? *known : context.Symbol(name);
  };
  return ParseTypeSpec(spec, declare, [&](size_t /*axis*/) { return context.Fresh(); });
}

}  // namespace mindspore::abstract
