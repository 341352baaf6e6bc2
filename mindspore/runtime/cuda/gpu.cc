#include "runtime/cuda/gpu.h"

#include "runtime/cuda/copies.h"
#include "runtime/cuda/queue.h"
#include "utils/text.h"
#include "utils/work.h"

namespace mindspore::runtime::cuda {

Gpu &Gpu::Numbered(int number) {
  static std::mutex mutex;
  static auto *const kGpus = new std::map<int, Gpu *>();
  const std::lock_guard lock(mutex);
  Gpu *&gpu = (*kGpus)[number];
  if (gpu == nullptr) gpu = new Gpu(number);
  return *gpu;
}

std::string Gpu::name() const { return fmt::format("cuda:{}", context.number()); }

void Gpu::WithQueue(absl::FunctionRef<void()> work) {
  if (Queue::IsServing(*this)) return work();
  const AtWork working;
  Queue(*this).Serve(work);
}

void Gpu::allocate_memory(kernels::Array &array) {
  release_memory(array);
  MakeDense(array);
  WithQueue([&] {
    const std::shared_ptr<void> block = pool.Allocate(array.byte_size());
    if (block == nullptr) {
      throw AllocationError(
        fmt::format("cannot allocate {} for {} on {}", Counted(array.byte_size(), "byte"), array, name()));
    }
    array.Attach(block.get(), block);
    array.set_space(this);
  });
}

void Gpu::Copy(const kernels::Array &from, const kernels::Array &to) {
  if (to.size() == 0) return;
  if (from.space() != nullptr && from.space() != this)
    throw UsageError(fmt::format("cannot copy from {} to {} but through the host", from.space()->name(), name()));
  WithQueue([&] {
    if (from.space() == nullptr) return CopyToDevice(from, to);
    to.space() == nullptr ? CopyToHost(from, to) : CopyOnDevice(from, to);
  });
}

}  // namespace mindspore::runtime::cuda
