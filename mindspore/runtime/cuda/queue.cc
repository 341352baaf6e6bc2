#include "runtime/cuda/queue.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include <cstring>

namespace mindspore::runtime::cuda {
namespace {

/// The GPU starts on a batch while the host puts the next one together, and a change spoils only one graph.
/// Each is twice the one before, so that the GPU need not wait long for the first.
constexpr size_t kFirstBatch = 8;
constexpr int64_t kMaxDoublings = 3;
constexpr size_t kStagingBytes = 8 << 20;

using FaultRecord = std::array<uint64_t, 3>;
constexpr unsigned char kNoFault = 0xFF;

thread_local Queue *current_queue = nullptr;

}  // namespace

Queue::Queue(Gpu &gpu) : gpu_(gpu), graphs_(gpu.context) {
  const Context::Entered entered(gpu.context);
  Check(entered.status());
  absl::Cleanup undo = [this] { Release(); };
  Check(Driver().cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING));
  for (CUevent &event : events_)
    Check(Driver().cuEventCreate(&event, &event == events_.data() ? CU_EVENT_DISABLE_TIMING : CU_EVENT_DEFAULT));
  std::move(undo).Cancel();
}

Queue::~Queue() {
  const Context::Entered entered(gpu_.context);
  Release();
}

void Queue::Release() {
  // Freeing may wait for the whole context.
  const std::lock_guard lock(gpu_.context.capturing());
  graphs_.Clear();
  blas.reset();
  dnn.reset();
  if (staging_ != nullptr) Driver().cuMemFreeHost(staging_);
  for (CUevent event : events_) {
    if (event != nullptr) Driver().cuEventDestroy(event);
  }
  if (stream_ != nullptr) Driver().cuStreamDestroy(stream_);
}

Queue &Queue::Current() {
  if (current_queue == nullptr) throw UsageError("a GPU's kernels run only in an executable");
  return *current_queue;
}

bool Queue::IsServing(const Gpu &gpu) { return current_queue != nullptr && &current_queue->gpu_ == &gpu; }

void Queue::Serve(absl::FunctionRef<void()> work) {
  const Context::Entered entered(gpu_.context);
  Check(entered.status());
  const Pool::Run run(gpu_.pool, [this] { Wait(); });
  const absl::Cleanup leave = [this, outer = std::exchange(current_queue, this)] {
    current_queue = outer;
    title_ = nullptr;
  };
  Check(Driver().cuEventRecord(events_[0], CU_STREAM_LEGACY));
  Check(Driver().cuStreamWaitEvent(stream_, events_[0], 0));
  std::exception_ptr failure;
  const auto attempt = [&failure](absl::FunctionRef<void()> part) {
    try {
      part();
    } catch (const std::exception &) {
      if (failure == nullptr) failure = std::current_exception();
    }
  };
  attempt(work);
  // Even after a failure, since weights count as changed once their commands are in the queue.
  attempt([this] { ThrowFaults(); });
  for (const Function *function : std::exchange(compiling_, {})) attempt([&] { gpu_.functions.Load(*function); });
  attempt([this] { Flush(); });
  attempt([this] { Wait(); });
  if (failure != nullptr) std::rethrow_exception(failure);
}

const Function &Queue::Declare(std::string text) {
  const Function &function = gpu_.functions.Declare(std::move(text));
  if (function.handle == nullptr) compiling_.insert(&function);
  return function;
}

void Queue::Launch(const Function &function, int64_t blocks, int threads, Words arguments) {
  if (blocks > std::numeric_limits<int32_t>::max()) throw ValueError("it has more rows than a GPU can launch");
  waits_for_compiler_ |= function.handle == nullptr;
  Add({&function, static_cast<unsigned>(blocks), static_cast<unsigned>(threads), std::move(arguments)});
}

void Queue::CallLibrary(Words key, std::function<void(CUstream)> call) {
  Add({.words = std::move(key), .call = std::move(call)});
}

void Queue::Add(Command command) {
  commands_.push_back(std::move(command));
  if (commands_.size() >= kFirstBatch << std::min(part_, kMaxDoublings) && !waits_for_compiler_) Flush();
}

void Queue::Flush() {
  const absl::Cleanup forget = [this] { commands_.clear(); };
  waits_for_compiler_ = false;
  for (const Command &command : commands_) {
    if (command.function == nullptr) continue;
    if (command.function->handle == nullptr) gpu_.functions.Load(*command.function);
    if (command.function->argument_bytes != command.words.size() * sizeof(int64_t))
      throw Error("a kernel and its arguments do not match:\n" + *command.function->text);
  }
  if (timing_ == Timing::kArmed) {
    Check(Driver().cuEventRecord(events_[1], stream_));
    timing_ = Timing::kStarted;
  }
  if (!commands_.empty()) graphs_.Issue(part_++, commands_, stream_);
}

void Queue::Wait() {
  Flush();
  Check(Driver().cuStreamSynchronize(stream_));
  part_ = 0;
  staged_bytes_ = 0;
}

void Queue::Upload(const std::byte *from, int64_t address, size_t bytes) {
  if (staging_ == nullptr) Check(Driver().cuMemAllocHost(reinterpret_cast<void **>(&staging_), kStagingBytes));
  Flush();
  for (size_t done = 0; done < bytes;) {
    if (staged_bytes_ == kStagingBytes) Wait();
    // In pieces, so that the GPU fetches one while the host fills the next.
    const size_t piece = std::min({bytes - done, kStagingBytes - staged_bytes_, kStagingBytes / 8});
    std::memcpy(staging_ + staged_bytes_, from + done, piece);
    Check(Driver().cuMemcpyHtoDAsync(address + done, staging_ + staged_bytes_, piece, stream_));
    staged_bytes_ += piece;
    done += piece;
  }
}

void Queue::Download(int64_t address, std::byte *to, size_t bytes) {
  Flush();
  Check(Driver().cuMemcpyDtoHAsync(to, address, bytes, stream_));
  Wait();
  ThrowFaults();
}

std::array<int64_t, 2> Queue::Watch(Complaint complaint) {
  if (fault_record_ == nullptr) {
    std::shared_ptr<void> record = gpu_.pool.Allocate(sizeof(FaultRecord));
    if (record == nullptr) Check(CUDA_ERROR_OUT_OF_MEMORY);
    Flush();
    Check(
      Driver().cuMemsetD8Async(reinterpret_cast<CUdeviceptr>(record.get()), kNoFault, sizeof(FaultRecord), stream_));
    fault_record_ = std::move(record);
  }
  watched_.emplace_back(title_ != nullptr ? *title_ : "", std::move(complaint));
  return {reinterpret_cast<int64_t>(fault_record_.get()), std::ssize(watched_) - 1};
}

void Queue::ThrowFaults() {
  if (watched_.empty()) return;
  const auto watched = std::exchange(watched_, {});
  const auto address = reinterpret_cast<CUdeviceptr>(fault_record_.get());
  FaultRecord record{};
  Flush();
  Check(Driver().cuMemcpyDtoHAsync(record.data(), address, sizeof(record), stream_));
  Wait();
  if (record[0] == ~uint64_t{0}) return;
  Check(Driver().cuMemsetD8Async(address, kNoFault, sizeof(record), stream_));
  const auto &[title, complaint] = watched.at(record[0]);
  const auto value = static_cast<int64_t>(record[2] << 32 | (record[1] & 0xFFFFFFFF));
  throw LateFault(fmt::format("{}: {}", title, complaint(static_cast<int64_t>(record[1] >> 32), value)));
}

std::optional<double> Queue::Time(absl::FunctionRef<void()> step) {
  Flush();
  const absl::Cleanup stop = [this] { timing_ = Timing::kOff; };
  timing_ = Timing::kArmed;
  step();
  if (timing_ == Timing::kArmed && commands_.empty()) return std::nullopt;
  Flush();
  Check(Driver().cuEventRecord(events_[2], stream_));
  Wait();
  float milliseconds = 0;
  Check(Driver().cuEventElapsedTime(&milliseconds, events_[1], events_[2]));
  return milliseconds / 1e3;
}

}  // namespace mindspore::runtime::cuda
