#include "kernels/loop_nest.h"

namespace mindspore::kernels {

Loops MergedLoops(std::span<const Array *const> arrays, size_t lead) {
  const Extents &shape = arrays[lead]->shape();
  const auto stride = [&](size_t back) { return std::abs(arrays[lead]->strides()[shape.size() - back]); };
  absl::InlinedVector<size_t, 8> from_end;
  for (size_t back = 1; back <= shape.size(); ++back) {
    if (shape[shape.size() - back] != 1)
      from_end.insert(std::ranges::upper_bound(from_end, stride(back), {}, stride), back);
  }
  Loops loops;
  for (const size_t back : from_end) {
    MergedLoop axis{shape[shape.size() - back]};
    for (const Array *array : arrays) {
      const bool varies = back <= array->rank() && array->shape()[array->rank() - back] != 1;
      axis.steps.push_back(varies ? array->strides()[array->rank() - back] : 0);
    }
    const auto continues = [&](int64_t outer, int64_t inner) { return outer == inner * loops.back().count; };
    if (!loops.empty() && std::ranges::equal(axis.steps, loops.back().steps, continues)) {
      loops.back().count *= axis.count;
    } else {
      loops.push_back(std::move(axis));
    }
  }
  if (loops.empty()) loops.emplace_back(MergedLoop{1}).steps.assign(arrays.size(), 1);
  return loops;
}

LoopNest::LoopNest(Arrays arrays) : elements_(arrays[0]->size()) {
  for (const auto &[count, steps] : MergedLoops(arrays, 0)) {
    std::ranges::copy(steps, loops_.emplace_back(Loop{count, {}}).steps.begin());
  }
}

void LoopNest::Run(Arrays arrays, Splitter splitter, RowBody body) const {
  if (elements_ == 0) return;
  ParallelFor(splitter, elements_, 1, [&](int64_t begin, int64_t end) { RunRange(arrays, begin, end, body); });
}

void LoopNest::RunRange(Arrays arrays, int64_t begin, int64_t end, RowBody body) const {
  Row row{.step = loops_[0].steps};
  std::array<int64_t, Row::kMaxArrays> item_sizes{};
  for (size_t i = 0; i < arrays.size(); ++i) item_sizes[i] = arrays[i]->item_size();
  std::array<int64_t, Row::kMaxArrays> offsets{};
  Extents index(loops_.size(), 0);
  const auto move = [&](size_t loop, int64_t by) {
    index[loop] += by;
    for (size_t i = 0; i < Row::kMaxArrays; ++i) offsets[i] += by * loops_[loop].steps[i];
  };
  for (int64_t left = begin, loop = 0; left != 0; left /= loops_[loop++].count) move(loop, left % loops_[loop].count);

  for (int64_t position = begin; position < end; position += row.length) {
    row.length = std::min(loops_[0].count - index[0], end - position);
    for (size_t i = 0; i < arrays.size(); ++i) row.start[i] = arrays[i]->bytes() + offsets[i] * item_sizes[i];
    body(row);
    if (index[0] != 0) move(0, -index[0]);
    for (size_t loop = 1; loop < loops_.size(); ++loop) {
      move(loop, 1);
      if (index[loop] < loops_[loop].count) break;
      move(loop, -index[loop]);
    }
  }
}

}  // namespace mindspore::kernels
