#include "kernels/loop_nest.h"

namespace mindspore::kernels {

LoopNest::LoopNest(Arrays arrays) : elements_(arrays[0]->size()) {
  const Extents &shape = arrays[0]->shape();
  absl::InlinedVector<Loop, 8> axes;
  for (size_t back = 1; back <= shape.size(); ++back) {
    Loop loop{shape[shape.size() - back], {}};
    if (loop.count == 1) continue;
    for (size_t i = 0; i < arrays.size(); ++i) {
      const Array &array = *arrays[i];
      const bool varies = back <= array.rank() && array.shape()[array.rank() - back] != 1;
      loop.steps[i] = varies ? array.strides()[array.rank() - back] : 0;
    }
    const auto stride = [](const Loop &other) { return std::abs(other.steps[0]); };
    axes.insert(std::ranges::upper_bound(axes, stride(loop), {}, stride), loop);
  }
  for (const Loop &axis : axes) {
    const auto continues = [this](int64_t outer, int64_t inner) { return outer == inner * loops_.back().count; };
    if (!loops_.empty() && std::ranges::equal(axis.steps, loops_.back().steps, continues)) {
      loops_.back().count *= axis.count;
    } else {
      loops_.push_back(axis);
    }
  }
  if (loops_.empty()) loops_.push_back({1, {1, 1, 1, 1}});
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
