#include "ops/packing.h"

#include <algorithm>
#include <array>
#include <bit>

#include "utils/text.h"

namespace mindspore::ops {
namespace {

constexpr auto kBlockFormats = std::to_array<BlockFormat>({
  {"gguf:q1_0", 128, 18},    {"gguf:q2_0", 64, 18},    {"gguf:q4_0", 32, 18},     {"gguf:q4_1", 32, 20},
  {"gguf:q5_0", 32, 22},     {"gguf:q5_1", 32, 24},    {"gguf:q8_0", 32, 34},     {"gguf:q8_1", 32, 36},
  {"gguf:q2_k", 256, 84},    {"gguf:q3_k", 256, 110},  {"gguf:q4_k", 256, 144},   {"gguf:q5_k", 256, 176},
  {"gguf:q6_k", 256, 210},   {"gguf:q8_k", 256, 292},  {"gguf:iq1_s", 256, 50},   {"gguf:iq1_m", 256, 56},
  {"gguf:iq2_xxs", 256, 66}, {"gguf:iq2_xs", 256, 74}, {"gguf:iq2_s", 256, 82},   {"gguf:iq3_xxs", 256, 98},
  {"gguf:iq3_s", 256, 110},  {"gguf:iq4_nl", 32, 18},  {"gguf:iq4_xs", 256, 136}, {"gguf:tq1_0", 256, 54},
  {"gguf:tq2_0", 256, 66},   {"gguf:mxfp4", 32, 17},   {"gguf:nvfp4", 64, 36},
});

int64_t AttrWithin(const BoundOp &op, std::string_view name, int64_t least, int64_t most) {
  const auto value = op.Attr<int64_t>(name);
  if (value < least || value > most) {
    throw ValueError(fmt::format("the attribute {} must be from {} to {}, but is {}", name, least, most, value));
  }
  return value;
}

}  // namespace

CodeGroups CodeGroups::Of(const BoundOp &op) {
  const bool by_bits = op.HasAttr("bits");
  if (op.HasAttr("radix") == by_bits || op.HasAttr("group_size") == by_bits) {
    throw ValueError("it needs either the attribute bits, or both radix and group_size");
  }
  CodeGroups groups{.radix = by_bits ? int64_t{1} << AttrWithin(op, "bits", 1, 8) : AttrWithin(op, "radix", 2, 256),
                    .group_size = by_bits ? 1 : AttrWithin(op, "group_size", 1, 62),
                    .combinations = 1};
  for (int64_t i = 0; i < groups.group_size; ++i) {
    if (__builtin_mul_overflow(groups.combinations, groups.radix, &groups.combinations)) {
      throw ValueError(fmt::format("{} digits in base {} do not fit 63 bits", groups.group_size, groups.radix));
    }
  }
  groups.width = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(groups.combinations - 1)));
  return groups;
}

const BlockFormat &BlockFormat::Named(std::string_view name) {
  const auto *found = std::ranges::find(kBlockFormats, name, &BlockFormat::name);
  if (found == kBlockFormats.end()) throw ValueError(fmt::format("there is no format called '{}'", Escaped(name)));
  return *found;
}

}  // namespace mindspore::ops
