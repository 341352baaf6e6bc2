#include "kernels/environment.h"

namespace mindspore::kernels {

Environment::Environment(std::shared_ptr<MemoryManager> memory, Splitter splitter)
    : memory_(memory != nullptr ? std::move(memory) : std::make_shared<HeapMemoryManager>()),
      splitter_(splitter),
      block_(kNumberTypeUInt8, Extents{0}) {}

Array Environment::Scratch(TypeId dtype, IntSpan shape, IntSpan order) {
  Array array(dtype);
  array.Resize(shape, order);
  const size_t end = used_ + (array.byte_size() + kAlignment - 1) / kAlignment * kAlignment;
  if (end <= block_.byte_size()) {
    array.AliasPart(block_, static_cast<int64_t>(used_));
  } else {
    memory_->allocate_memory(array);
    overflow_.push_back(array);
  }
  used_ = end;
  most_used_ = std::max(most_used_, used_);
  return array;
}

size_t Environment::Enter() {
  ++depth_;
  return used_;
}

void Environment::Leave(size_t mark) {
  used_ = mark;
  if (--depth_ == 0) overflow_.clear();
}

void Environment::Consolidate() {
  if (depth_ != 0 || most_used_ <= block_.byte_size()) return;
  Array larger(kNumberTypeUInt8, Extents{static_cast<int64_t>(std::exchange(most_used_, 0))});
  block_ = Array(kNumberTypeUInt8, Extents{0});
  try {
    memory_->allocate_memory(larger);
  } catch (const AllocationError &) {
    return;  // The kernel has just run on separate pieces, and can do so again.
  }
  block_ = std::move(larger);
}

}  // namespace mindspore::kernels
