#include "kernels/overlap.h"

#include "kernels/loop_nest.h"

namespace mindspore::kernels {
namespace {

/// An address, and one past the end.
using Stretch = std::pair<uintptr_t, uintptr_t>;

Stretch Footprint(const Array &array) {
  if (array.size() == 0) return {};
  const auto origin = reinterpret_cast<uintptr_t>(array.bytes());
  Stretch ends(origin, origin + array.item_size());
  for (size_t axis = 0; axis < array.rank(); ++axis) {
    const int64_t reach = (array.shape()[axis] - 1) * array.strides()[axis] * array.item_size();
    (reach < 0 ? ends.first : ends.second) += reach;
  }
  return ends;
}

/// Whether each axis steps over all that the faster ones cover, as in any slice or transpose of a dense array.
bool AxesNest(const Array &array) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t axis = 0; axis < array.rank(); ++axis) {
    if (array.shape()[axis] > 1) axes.emplace_back(std::abs(array.strides()[axis]), array.shape()[axis]);
  }
  std::ranges::sort(axes);
  int64_t reach = 0;
  for (const auto &[stride, size] : axes) {
    if (stride <= reach) return false;
    reach += stride * (size - 1);
  }
  return true;
}

}  // namespace

bool MayOverlap(const Array &a, const Array &b) {
  const Stretch first = Footprint(a);
  const Stretch second = Footprint(b);
  return first.first < second.second && second.first < first.second;
}

bool ShareElements(std::span<const Array *const> arrays) {
  bool apart = true;
  for (size_t i = 0; i < arrays.size(); ++i) {
    const auto meets = [&](const Array *other) { return MayOverlap(*arrays[i], *other); };
    apart = apart && AxesNest(*arrays[i]) && std::ranges::none_of(arrays.first(i), meets);
  }
  if (apart) return false;

  std::vector<Stretch> elements;
  for (const Array *array : arrays) {
    // Elements that outnumber their room need no listing, however many a broadcast has made of them.
    if (const auto [start, end] = Footprint(*array); end - start < array->byte_size()) return true;
    ForEachRow({array}, nullptr, [&](const Row &row) {
      for (int64_t i = 0; i < row.length; ++i) {
        const auto start = reinterpret_cast<uintptr_t>(row.start[0] + i * row.step[0] * array->item_size());
        elements.emplace_back(start, start + array->item_size());
      }
    });
  }
  std::ranges::sort(elements);
  return std::ranges::adjacent_find(elements, [](Stretch a, Stretch b) { return b.first < a.second; }) !=
         elements.end();
}

}  // namespace mindspore::kernels
