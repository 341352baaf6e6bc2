#pragma once

#include <mutex>

#include "runtime/cuda/libraries.h"

namespace mindspore::runtime::cuda {

/// A GPU's primary context, which PyTorch and other libraries in the process use too.
class Context {
 public:
  /// Makes it the thread's own for a while, and then leaves the thread as it was.
  class Entered {
   public:
    explicit Entered(const Context &context) : status_(Driver().cuCtxPushCurrent(context.handle_)) {}
    ~Entered();
    Entered(const Entered &) = delete;
    Entered &operator=(const Entered &) = delete;

    /// Destructors ignore it, since the driver may be gone by then.
    CUresult status() const { return status_; }

   private:
    CUresult status_;
  };

  /// Throws UsageError if there is no such GPU, or it is too old.
  explicit Context(int number);

  int number() const { return number_; }
  /// 80 for compute capability 8.0.
  int architecture() const { return architecture_; }
  /// Held during a capture, which a wait for the whole context would spoil, and during such a wait.
  std::mutex &capturing() const { return capturing_; }

 private:
  int number_;
  int architecture_;
  CUcontext handle_ = nullptr;
  mutable std::mutex capturing_;
};

}  // namespace mindspore::runtime::cuda
