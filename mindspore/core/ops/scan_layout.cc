#include "ops/scan_layout.h"

#include "utils/text.h"

namespace mindspore::ops {

std::vector<ScanAxis> ScanAxes(const BoundOp &scan, std::string_view role, size_t count) {
  const auto list = [&](std::string_view what) {
    const std::string name = fmt::format("scan_{}_{}", role, what);
    const std::span<const int64_t> given = scan.HasAttr(name) ? scan.IntsAttr(name) : std::span<const int64_t>();
    if (given.empty()) return IntVector(count, 0);
    if (given.size() == count) return IntVector(given.begin(), given.end());
    throw ValueError(fmt::format("the attribute {} is {}, but must have one entry for each of {}", name,
                                 ListText(given), Counted(count, fmt::format("scan {}", role))));
  };
  const IntVector axes = list("axes");
  const IntVector directions = list("directions");
  std::vector<ScanAxis> walks;
  walks.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    if (directions[i] != 0 && directions[i] != 1) {
      throw ValueError(fmt::format("a direction must be 0 or 1, but is {}", directions[i]));
    }
    walks.push_back({axes[i], directions[i] == 1});
  }
  return walks;
}

}  // namespace mindspore::ops
