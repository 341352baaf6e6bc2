#include "runtime/cpu/threads.h"

#include <omp.h>
#include <pthread.h>

#include <exception>

namespace mindspore::runtime {

void SplitAmongThreads(int64_t count, kernels::RangeBody body) {
  std::exception_ptr failure;
#pragma omp parallel
  {
    const int64_t threads = omp_get_num_threads();
    const auto start_of = [&](int64_t thread) { return count / threads * thread + std::min(thread, count % threads); };
    const int64_t begin = start_of(omp_get_thread_num());
    const int64_t end = start_of(omp_get_thread_num() + 1);
    try {
      if (begin < end) body(begin, end);
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

int64_t ThreadLimit() { return omp_get_max_threads(); }

void EndThreadsBeforeFork() {
  pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
}

ThreadCount::ThreadCount(int threads) : before_(omp_get_max_threads()), was_dynamic_(omp_get_dynamic() != 0) {
  // oneDNN never splits its work inside a parallel region, even where OpenMP would allow it.
  const bool is_alone = omp_in_parallel() != 0 || omp_get_max_active_levels() == 0;
  const int granted = is_alone ? 1 : std::min(threads > 0 ? threads : before_, omp_get_thread_limit());
  if (granted != before_) omp_set_num_threads(granted);
  if (was_dynamic_) omp_set_dynamic(0);
}

ThreadCount::~ThreadCount() {
  if (omp_get_max_threads() != before_) omp_set_num_threads(before_);
  if (was_dynamic_) omp_set_dynamic(1);
}

}  // namespace mindspore::runtime
