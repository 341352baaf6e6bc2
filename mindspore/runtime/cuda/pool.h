#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "runtime/cuda/context.h"

namespace mindspore::runtime::cuda {

/// Keeps a GPU's freed blocks for the next use, since the driver is slow to give and to take them.
///
/// Work that uses a block may still be waiting when it is freed. So a block that is freed in the run that got it serves
/// only that run until its end. One that has outlived its run may be in use on anybody's stream, and serves again only
/// after a wait for the whole context.
class Pool {
 public:
  /// Brackets what one thread does with one stream.
  class Run {
   public:
    /// `wait` ends when all of the run's work so far is done. That must also be so when the run ends.
    Run(Pool &pool, std::function<void()> wait);
    ~Run();
    Run(const Run &) = delete;
    Run &operator=(const Run &) = delete;

   private:
    friend class Pool;

    void GiveBack();

    Pool &pool_;
    std::function<void()> wait_;
    uint64_t serial_;
    Run *outer_;
    std::multimap<size_t, CUdeviceptr> own_;
    std::multimap<size_t, CUdeviceptr> foreign_;
  };

  explicit Pool(const Context &context) : context_(context) {}

  /// Within a run. Null if there is no room.
  std::shared_ptr<void> Allocate(size_t bytes);
  /// Gives the driver all that is free.
  void Trim() { TrimTo(0); }

 private:
  /// By size.
  using Blocks = std::multimap<size_t, CUdeviceptr>;

  CUdeviceptr Reused(size_t size);
  void Free(size_t size, CUdeviceptr address, uint64_t serial);
  void TrimTo(size_t kept_bytes);
  /// With `mutex_` held.
  void ClearDoubts();

  const Context &context_;
  std::mutex mutex_;
  Blocks free_;
  Blocks doubtful_;
};

}  // namespace mindspore::runtime::cuda
