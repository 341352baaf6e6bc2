#pragma once

// Lets `fork` and the end of the process wait until no other thread is in the middle of a kernel or holds a lock of
// ours, and lets a long run be interrupted.

#include <atomic>
#include <cstdint>
#include <optional>
#include <thread>

#include "utils/namespace.h"

namespace mindspore {

/// Marks this thread as working in the libraries. Scopes may nest.
class AtWork {
 public:
  /// May throw, to abandon the work.
  using Poll = void (*)();

  /// A `SafePoint` calls the innermost `poll` that is not null, about ten times a second.
  explicit AtWork(Poll poll = nullptr);
  ~AtWork();
  AtWork(const AtWork &) = delete;
  AtWork &operator=(const AtWork &) = delete;

 private:
  Poll outer_poll_;
};

/// Lifts that mark around a wait, or around code that is not ours. The thread must hold no lock but a `Turn`.
class AtRest {
 public:
  AtRest();
  ~AtRest();
  AtRest(const AtRest &) = delete;
  AtRest &operator=(const AtRest &) = delete;

 private:
  int depth_;
};

/// A place between two kernels, where the thread waits out a `fork`.
void SafePoint(bool may_abandon);

/// Waits until all other threads are at rest, and keeps them so for good. Static objects can then be destroyed.
void StopWorkForExit();

/// A lock that is held across safe points. A child of `fork` takes it over from a thread that it did not inherit.
class Turn {
 public:
  /// True if it was taken over, so that what it guards is half done. Throws UsageError if this thread has it already.
  bool Take();
  /// The same, but nothing if another thread has it.
  std::optional<bool> TryToTake();
  void Release();

 private:
  /// 0 if it is free, and else the generation of the holder's process.
  std::atomic<uint32_t> held_in_ = 0;
  std::atomic<std::thread::id> holder_;
};

}  // namespace mindspore
