#pragma once

// All kernels share OpenMP's pool with oneDNN, so that two pools never compete for the cores.

#include "kernels/environment.h"

namespace mindspore::runtime {

/// If a part throws, so does this, once all parts have ended.
void SplitAmongThreads(int64_t count, kernels::RangeBody body);

/// Among how many threads at most that splits.
int64_t ThreadLimit();

/// Threads do not survive `fork`, and a child would wait for them for ever. From this call on, they are ended first.
void EndThreadsBeforeFork();

/// Sets the calling thread's number of OpenMP threads while it lives. 0 stands for the present number.
///
/// oneDNN splits its work for the number that is asked for, so this asks for no more than OpenMP is sure to grant.
class ThreadCount {
 public:
  explicit ThreadCount(int threads);
  ~ThreadCount();
  ThreadCount(const ThreadCount &) = delete;
  ThreadCount &operator=(const ThreadCount &) = delete;

 private:
  int before_;
  bool was_dynamic_;
};

}  // namespace mindspore::runtime
