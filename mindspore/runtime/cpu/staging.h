#pragma once

#include <atomic>

#include "kernels/copy.h"
#include "kernels/kernel.h"
#include "runtime/cpu/threads.h"

namespace mindspore::runtime {

/// Whether the axes of `array` lie in this order without gaps. An empty order is row-major.
inline bool HasOrder(const kernels::Array &array, kernels::IntSpan order) {
  if (order.empty()) return array.is_contiguous();
  int64_t expected = 1;
  for (size_t i = order.size(); i-- > 0; expected *= array.shape()[order[i]]) {
    if (array.shape()[order[i]] != 1 && array.strides()[order[i]] != expected) return false;
  }
  return true;
}

inline kernels::Extents ChannelsLast(size_t rank) {
  kernels::Extents order = {0};
  for (size_t axis = 2; axis <= rank; ++axis) order.push_back(axis < rank ? static_cast<int64_t>(axis) : 1);
  return order;
}

/// `array`, or a copy in scratch memory if it does not have this order.
inline kernels::Array InOrder(const kernels::Call &call, const kernels::Array &array, kernels::IntSpan order = {}) {
  if (HasOrder(array, order)) return array;
  kernels::Array copy = call.environment->Scratch(array.dtype(), array.shape(), order);
  Copy(array, copy, call.splitter());
  return copy;
}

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
