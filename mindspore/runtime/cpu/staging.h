#pragma once

#include <atomic>

#include "kernels/copy.h"
#include "kernels/kernel.h"
#include "kernels/orders.h"
#include "runtime/cpu/threads.h"

namespace mindspore::runtime {

using kernels::ChannelsLast, kernels::HasOrder, kernels::InOrder;

/// The elements of operand `i` in this order, until the kernel returns. Null if it is left out.
inline const float *FloatsOf(const kernels::Call &call, size_t i, kernels::IntSpan order = {}) {
  if (!call.Has(i)) return nullptr;
  return HasOrder(call.In(i), order) ? call.In(i).data<float>() : InOrder(call, call.In(i), order).data<float>();
}

/// Scratch memory for each thread of one `ParallelFor`.
class ThreadRooms {
 public:
  ThreadRooms(const kernels::Call &call, int64_t floats)
      : floats_((floats + kLine - 1) / kLine * kLine), first_(call.Scratch<float>(floats_ * ThreadLimit()).data()) {}

  float *Take() { return first_ + floats_ * taken_++; }

 private:
  static constexpr int64_t kLine = kernels::kAlignment / sizeof(float);

  int64_t floats_;
  float *first_;
  std::atomic<int64_t> taken_ = 0;
};

/// Gives each thread an equal run of tasks, and then what the others have left, as cores differ in speed when the
/// machine is shared.
class TaskRuns {
 public:
  TaskRuns(int64_t tasks, int64_t threads) : runs_(threads) {
    for (int64_t i = 0; i < threads; ++i) runs_[i] = {tasks * i / threads, tasks * (i + 1) / threads};
  }

  int64_t threads() const { return std::ssize(runs_); }

  template <typename Body>
  void Work(int64_t thread, Body body) {
    for (int64_t i = 0; i < threads(); ++i) {
      Run &run = runs_[(thread + i) % threads()];
      for (int64_t task = 0; (task = std::atomic_ref(run.next).fetch_add(1, std::memory_order_relaxed)) < run.end;)
        body(task);
    }
  }

 private:
  struct alignas(kernels::kAlignment) Run {
    int64_t next;
    int64_t end;
  };

  absl::InlinedVector<Run, 8> runs_;
};

/// Lets `write` fill an array of this order, and sees that the call's output ends up with its elements.
template <typename Write>
void WriteInOrder(const kernels::Call &call, kernels::IntSpan order, Write write) {
  if (HasOrder(call.Out(), order)) return write(call.Out());
  const kernels::Array staged = call.environment->Scratch(call.Out().dtype(), call.Out().shape(), order);
  write(staged);
  Copy(staged, call.Out(), call.splitter());
}

}  // namespace mindspore::runtime
