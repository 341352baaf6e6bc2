#pragma once

#include <array>
#include <set>

#include "runtime/cuda/gpu.h"
#include "runtime/cuda/graphs.h"

namespace mindspore::runtime::cuda {

class Blas;
class Dnn;

/// One stream, and the commands that are not yet on it. They are issued in batches, which can become graphs.
class Queue {
 public:
  /// Puts a fault into words, from the position and the value that the kernel has reported.
  using Complaint = std::function<std::string(int64_t position, int64_t value)>;

  explicit Queue(Gpu &gpu);
  ~Queue();
  Queue(const Queue &) = delete;
  Queue &operator=(const Queue &) = delete;

  /// The one that this thread is serving. Throws UsageError if there is none.
  static Queue &Current();
  static bool IsServing(const Gpu &gpu);

  /// Calls `work`, whose commands come after all that is on the GPU's default stream, and waits until they are done.
  void Serve(absl::FunctionRef<void()> work);

  Gpu &gpu() const { return gpu_; }
  /// The kernel is ready by the end of `Serve`, and no thread is left at work on it.
  const Function &Declare(std::string text);
  void Launch(const Function &function, int64_t blocks, int threads, Words arguments);
  /// `key` holds all that decides what `call` does, which may be replayed in its place.
  void CallLibrary(Words key, std::function<void(CUstream)> call);
  /// Is done with `from` when it returns.
  void Upload(const std::byte *from, int64_t address, size_t bytes);
  /// Waits, and throws LateFault in place of giving what has followed from a fault.
  void Download(int64_t address, std::byte *to, size_t bytes);

  void BeginStep(const std::string &title) { title_ = &title; }
  /// The two numbers that the next kernel needs to report a fault.
  std::array<int64_t, 2> Watch(Complaint complaint);
  void ThrowFaults();
  std::optional<double> Time(absl::FunctionRef<void()> step);

  // The libraries' handles and plans, once they are needed.
  std::shared_ptr<Blas> blas;
  std::shared_ptr<Dnn> dnn;

 private:
  void Add(Command command);
  /// Comes before anything else is put on the stream.
  void Flush();
  void Wait();
  void Release();

  Gpu &gpu_;
  CUstream stream_ = nullptr;
  /// For the default stream, and for the start and the end of a step.
  std::array<CUevent, 3> events_{};
  std::vector<Command> commands_;
  std::set<const Function *> compiling_;
  bool waits_for_compiler_ = false;
  /// The batches since the last wait.
  int64_t part_ = 0;
  Graphs graphs_;

  /// Pinned memory, of which the start may still be waiting to be copied.
  std::byte *staging_ = nullptr;
  size_t staged_bytes_ = 0;

  const std::string *title_ = nullptr;
  /// The number of the first launch that has found a fault, and its position with either half of its value.
  std::shared_ptr<void> fault_record_;
  /// Since the record was last read, with the titles of their steps.
  std::vector<std::pair<std::string, Complaint>> watched_;

  enum class Timing : uint8_t { kOff, kArmed, kStarted };
  Timing timing_ = Timing::kOff;
};

}  // namespace mindspore::runtime::cuda
