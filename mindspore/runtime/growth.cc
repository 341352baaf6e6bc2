#include "runtime/growth.h"

namespace mindspore::runtime {

void Growth::Allocate(kernels::Array &whole, const kernels::Array &start, kernels::MemoryManager &memory) {
  std::shared_ptr<const kernels::Array> block = block_.lock();
  const auto is_at_end = [&](int64_t position) { return position == start.shape()[order_[0]]; };
  const bool extends_latest = (starts_ == nullptr || std::ranges::all_of(starts_->ToVector<int64_t>(), is_at_end)) &&
                              block != nullptr && start.bytes() == block->bytes() && start.byte_size() == used_bytes_ &&
                              (order_.empty() ? start : start.Transposed(order_)).is_contiguous();
  if (!extends_latest || whole.byte_size() > block->byte_size()) {
    const int64_t spare = extends_latest ? whole.size() / 2 : 0;
    kernels::Array larger(whole.dtype(), kernels::Extents{whole.size() + spare});
    memory.allocate_memory(larger);
    block_ = block = std::make_shared<const kernels::Array>(std::move(larger));
  }
  whole.Attach(block->bytes(), block);
  whole.set_space(block->space());
  used_bytes_ = whole.byte_size();
}

}  // namespace mindspore::runtime
