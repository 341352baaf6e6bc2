#include "runtime/cuda/selection.h"

#include "runtime/cuda/queue.h"
#include "runtime/device.h"

namespace mindspore::runtime::cuda {
namespace {

/// After those of the watch: the count of axes and the step between their indices, and then a size and a step for each.
constexpr size_t kSelectionNumbers = 2 + 2 * kMaxRankOnDevice;

}  // namespace

Map::Form Selection::Form(std::vector<TypeId> results, TypeId index_type, std::string_view rest) {
  return {std::move(results),
          {kPlace, kPlace, kPlace},
          fmt::format(R"(Index at = x0;
bool found = true;
for (int axis = 0; axis < numbers[2]; ++axis) {{
const Index index = InRange(numbers, x2 * numbers[2] + axis, Load<{}>(x1 + axis * numbers[3]), numbers[4 + 2 * axis]);
found &= index >= 0;
at += index * numbers[5 + 2 * axis];
}}
{})",
                      TypeName(index_type), rest),
          2 + kSelectionNumbers};
}

Selection::Selection(const Array &data, size_t first_axis, size_t depth, int64_t index_step,
                     std::array<Array, 3> operands)
    : first_axis_(first_axis), numbers_{static_cast<int64_t>(depth), index_step}, operands_(std::move(operands)) {
  for (size_t axis = first_axis; axis < first_axis + depth; ++axis) {
    sizes_.push_back(data.shape()[axis]);
    numbers_.insert(numbers_.end(), {data.shape()[axis], StepOf(data, axis)});
  }
  numbers_.resize(kSelectionNumbers);
}

Selection Selection::Along(const Array &data, size_t axis, const Array &starts, const Array &indices,
                           const Array &order) {
  return {data, axis, 1, 0, {starts, indices, order}};
}

Selection Selection::ByRows(const Array &data, size_t first_axis, const Array &starts, const Array &indices,
                            size_t after) {
  const size_t last = indices.rank() - 1;
  const auto widened = [after](const Array &rows) {
    Extents shape = rows.shape();
    Extents strides = rows.strides();
    shape.resize(shape.size() + after, 1);
    strides.resize(shape.size());
    return rows.Reinterpreted(rows.dtype(), shape, strides);
  };
  const Array rows = Axes(indices, 0, last);
  return {data,
          first_axis,
          static_cast<size_t>(indices.shape()[last]),
          StepOf(indices, last),
          {starts, widened(rows), widened(Counter(rows.shape()))}};
}

void Selection::Run(const Map &map, std::initializer_list<Array> results) const {
  const auto watch = Queue::Current().Watch([first = first_axis_, sizes = sizes_](int64_t position, int64_t index) {
    const size_t which = position % sizes.size();
    return fmt::format("the index {} is out of range for axis {} of size {}", index, first + which, sizes[which]);
  });
  Extents numbers(watch.begin(), watch.end());
  numbers.insert(numbers.end(), numbers_.begin(), numbers_.end());
  std::vector<const Array *> arrays = PointersTo(results);
  for (const Array &operand : operands_) arrays.push_back(&operand);
  map.Run(arrays, numbers);
}

}  // namespace mindspore::runtime::cuda
