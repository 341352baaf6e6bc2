#include "runtime/cuda/pool.h"

#include <atomic>
#include <bit>
#include <utility>

namespace mindspore::runtime::cuda {
namespace {

/// More is left to the other users of the GPU.
constexpr size_t kMaxFreeBytes = size_t{1} << 30;

thread_local Pool::Run *current_run = nullptr;

/// Up to an eighth more, so that sizes which creep up find the same blocks.
size_t SizeClass(size_t bytes) {
  constexpr size_t kSmallest = 512;
  constexpr size_t kCoarsest = 32 << 20;
  const size_t unit = std::clamp(std::bit_floor(bytes) / 8, kSmallest, kCoarsest);
  return (std::max<size_t>(bytes, 1) + unit - 1) / unit * unit;
}

CUdeviceptr TakeBlock(std::multimap<size_t, CUdeviceptr> &blocks, size_t size) {
  const auto node = blocks.extract(size);
  return node.empty() ? 0 : node.mapped();
}

}  // namespace

Pool::Run::Run(Pool &pool, std::function<void()> wait)
    : pool_(pool), wait_(std::move(wait)), outer_(std::exchange(current_run, this)) {
  static std::atomic<uint64_t> runs = 0;
  serial_ = ++runs;
}

Pool::Run::~Run() {
  current_run = outer_;
  GiveBack();
}

void Pool::Run::GiveBack() {
  const std::lock_guard lock(pool_.mutex_);
  pool_.free_.merge(own_);
  pool_.doubtful_.merge(foreign_);
}

std::shared_ptr<void> Pool::Allocate(size_t bytes) {
  Run &run = *current_run;
  const size_t size = SizeClass(bytes);
  CUdeviceptr address = TakeBlock(run.own_, size);
  if (address == 0) address = Reused(size);
  if (address == 0) {
    TrimTo(kMaxFreeBytes);
    CUresult status = Driver().cuMemAlloc(&address, size);
    if (status == CUDA_ERROR_OUT_OF_MEMORY) {
      run.wait_();
      run.GiveBack();
      Trim();
      status = Driver().cuMemAlloc(&address, size);
    }
    if (status == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    Check(status);
  }
  return {std::bit_cast<void *>(address),
          [this, size, address, serial = run.serial_](void * /*block*/) { Free(size, address, serial); }};
}

CUdeviceptr Pool::Reused(size_t size) {
  const std::lock_guard lock(mutex_);
  if (!free_.contains(size) && doubtful_.contains(size)) ClearDoubts();
  return TakeBlock(free_, size);
}

void Pool::ClearDoubts() {
  const std::lock_guard lock(context_.capturing());
  if (Driver().cuCtxSynchronize() == CUDA_SUCCESS) free_.merge(doubtful_);
}

void Pool::Free(size_t size, CUdeviceptr address, uint64_t serial) {
  for (Run *run = current_run; run != nullptr; run = run->outer_) {
    if (&run->pool_ == this) return void((run->serial_ == serial ? run->own_ : run->foreign_).emplace(size, address));
  }
  const std::lock_guard lock(mutex_);
  doubtful_.emplace(size, address);
}

void Pool::TrimTo(size_t kept_bytes) {
  const std::lock_guard lock(mutex_);
  size_t bytes = 0;
  for (const Blocks *blocks : {&free_, &doubtful_}) {
    for (const auto &[size, address] : *blocks) bytes += size;
  }
  if (bytes <= kept_bytes) return;
  const Context::Entered entered(context_);
  ClearDoubts();
  // Freeing may wait for the whole context too.
  const std::lock_guard no_capture(context_.capturing());
  // The small ones go first, since sizes more often grow than shrink.
  for (; bytes > kept_bytes && !free_.empty(); free_.erase(free_.begin())) {
    Driver().cuMemFree(free_.begin()->second);
    bytes -= free_.begin()->first;
  }
}

}  // namespace mindspore::runtime::cuda
