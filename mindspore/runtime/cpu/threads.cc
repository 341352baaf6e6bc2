#include "runtime/cpu/threads.h"

#include <omp.h>
#include <pthread.h>

namespace mindspore::runtime {

void SplitAmongThreads(int64_t count, kernels::RangeBody body) {
#pragma omp parallel
  {
    const int64_t threads = omp_get_num_threads();
    const auto start_of = [&](int64_t thread) { return count / threads * thread + std::min(thread, count % threads); };
    const int64_t begin = start_of(omp_get_thread_num());
    const int64_t end = start_of(omp_get_thread_num() + 1);
    if (begin < end) body(begin, end);
  }
}

int64_t ThreadLimit() { return omp_get_max_threads(); }

void EndThreadsBeforeFork() {
  pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
}

ThreadCount::ThreadCount(int threads) : before_(omp_get_max_threads()) {
  if (threads > 0) omp_set_num_threads(threads);
}

ThreadCount::~ThreadCount() { omp_set_num_threads(before_); }

}  // namespace mindspore::runtime
