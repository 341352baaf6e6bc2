#include "utils/work.h"

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "utils/error.h"

namespace mindspore {
namespace {

class Gate {
 public:
  bool is_closed() const { return closed_.load(std::memory_order_relaxed); }

  void Enter() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !closed_; });
    ++working_;
  }

  void Leave() {
    const std::lock_guard lock(mutex_);
    if (--working_ == 0 && closed_) changed_.notify_all();
  }

  void Close() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !closed_; });
    closed_ = true;
    changed_.wait(lock, [this] { return working_ == 0; });
  }

  void Open() {
    const std::lock_guard lock(mutex_);
    closed_ = false;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> closed_ = false;
  int working_ = 0;
};

struct Worker {
  int depth = 0;
  /// Set on the thread that has closed the gate for the exit.
  bool is_last = false;
  AtWork::Poll poll = nullptr;
  std::chrono::steady_clock::time_point last_poll;
};

thread_local Worker worker;
/// Never destroyed, since threads may wait at it until the process ends.
Gate *gate = new Gate();
/// Grows in each child of `fork`.
uint32_t generation = 1;

void EnterGate() {
  if (!worker.is_last) gate->Enter();
}

void LeaveGate() {
  if (!worker.is_last) gate->Leave();
}

void BeforeFork() {
  if (worker.depth > 0) LeaveGate();
  if (!worker.is_last) gate->Close();
}

void AfterForkInParent() {
  if (!worker.is_last) gate->Open();
  if (worker.depth > 0) EnterGate();
}

void AfterForkInChild() {
  // The old one counts waiters that do not exist here.
  gate = new Gate();
  ++generation;
  if (worker.depth > 0) EnterGate();
}

[[maybe_unused]] const int kForkHandlers = pthread_atfork(BeforeFork, AfterForkInParent, AfterForkInChild);

}  // namespace

AtWork::AtWork(Poll poll) : outer_poll_(worker.poll) {
  if (worker.depth++ == 0) EnterGate();
  if (poll == nullptr) return;
  worker.poll = poll;
  worker.last_poll = std::chrono::steady_clock::now();
}

AtWork::~AtWork() {
  worker.poll = outer_poll_;
  if (--worker.depth == 0) LeaveGate();
}

AtRest::AtRest() : depth_(std::exchange(worker.depth, 0)) {
  if (depth_ > 0) LeaveGate();
}

AtRest::~AtRest() {
  if (depth_ > 0) EnterGate();
  worker.depth = depth_;
}

void SafePoint(bool may_abandon) {
  constexpr std::chrono::milliseconds kPollInterval(100);
  if (gate->is_closed()) const AtRest until_it_opens;
  Worker &self = worker;
  if (!may_abandon || self.poll == nullptr) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - self.last_poll < kPollInterval) return;
  self.last_poll = now;
  self.poll();
}

void StopWorkForExit() {
  BeforeFork();
  worker.is_last = true;
}

bool Turn::Take() {
  for (;;) {
    if (const std::optional<bool> taken_over = TryToTake()) return *taken_over;
    const AtRest waiting;
    held_in_.wait(generation);
  }
}

std::optional<bool> Turn::TryToTake() {
  for (uint32_t seen = held_in_; seen != generation;) {
    if (!held_in_.compare_exchange_weak(seen, generation)) continue;
    holder_ = std::this_thread::get_id();
    return seen != 0;
  }
  if (holder_ == std::this_thread::get_id()) throw UsageError("a model cannot be run from within its own run");
  return std::nullopt;
}

void Turn::Release() {
  holder_ = std::thread::id();
  held_in_ = 0;
  held_in_.notify_all();
}

}  // namespace mindspore
