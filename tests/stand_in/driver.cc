// The part of CUDA's driver that primir uses, on the host. A module is the text of a kernel, which the host's compiler
// compiles when it first runs.

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "stand_in.h"

using stand_in::Count;
using stand_in::Demand;
using stand_in::Enqueue;
using stand_in::OnHost;
using Work = std::function<void()>;

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's
struct CUfunc_st {
  size_t argument_bytes = 0;
  std::string text;
  stand_in::ThreadFunction compiled = nullptr;
};

struct CUgraphNode_st {
  size_t position;
  Work work;
};

struct CUgraph_st {
  std::vector<std::unique_ptr<CUgraphNode_st>> nodes;
  CUgraphNode latest = nullptr;
};

struct CUgraphExec_st {
  std::vector<Work> nodes;
};

struct CUstream_st {
  std::vector<Work> waiting;
  CUgraph capture = nullptr;
};

struct CUevent_st {
  std::chrono::steady_clock::time_point time;
};

namespace {

std::recursive_mutex mutex;
std::set<CUstream> streams;
/// Sizes by their addresses.
std::map<uint64_t, size_t> allocations;
size_t allocated_bytes = 0;
size_t limit_bytes = SIZE_MAX;
std::map<std::string, int64_t> counts;
thread_local int context_depth = 0;

std::unique_lock<std::recursive_mutex> InContext() {
  Demand(context_depth > 0, "a current context");
  return std::unique_lock(mutex);
}

void Drain(CUstream stream) {
  Demand(stream->capture == nullptr, "that nothing waits for a stream during its capture");
  for (const Work &work : std::exchange(stream->waiting, {})) work();
}

void Compile(CUfunc_st &function) {
  const std::filesystem::path folder = std::getenv("PRIMIR_STAND_IN_FOLDER");
  const std::string library = folder / (std::to_string(std::hash<std::string>()(function.text)) + ".so");
  if (!std::filesystem::exists(library)) {
    // Other processes use the folder too.
    const std::string draft = library + std::to_string(getpid());
    setenv("PRIMIR_STAND_IN_DRAFT", draft.c_str(), 1);
    FILE *compiler =
      popen(COMPILE
            " -std=c++17 -O1 -w -mf16c -mfma -ffp-contract=off -fno-strict-aliasing -fno-math-errno -fno-exceptions"
            " -fvisibility=hidden -fPIC -shared -pipe -nostdlib -x c++ - -lm -lgcc -o \"$PRIMIR_STAND_IN_DRAFT\"",
            "w");
    std::fputs(function.text.c_str(), compiler);
    Demand(pclose(compiler) == 0, function.text.c_str());
    std::filesystem::rename(draft, library);
  }
  void *handle = dlopen(library.c_str(), RTLD_NOW);
  Demand(handle != nullptr, "a kernel that loads");
  function.compiled = reinterpret_cast<stand_in::ThreadFunction>(dlsym(handle, "RunThread"));
}

Work LaunchOf(CUfunction function, unsigned blocks, unsigned threads, void **arguments) {
  Demand(function->argument_bytes <= 4096, "at most 4 KB of arguments");
  std::vector<int64_t> words(function->argument_bytes / sizeof(int64_t));
  std::memcpy(words.data(), arguments[0], function->argument_bytes);
  return [=] {
    if (function->compiled == nullptr) Compile(*function);
    stand_in::RunGrid(function->compiled, words.data(), blocks, threads);
  };
}

int GpuCount() { return std::getenv("PRIMIR_STAND_IN_HAS_NO_GPU") != nullptr ? 0 : 2; }

}  // namespace

void stand_in::Enqueue(CUstream stream, Work work) {
  const auto lock = InContext();
  if (stream->capture == nullptr) return stream->waiting.push_back(std::move(work));
  auto &nodes = stream->capture->nodes;
  stream->capture->latest = nodes.emplace_back(std::make_unique<CUgraphNode_st>(nodes.size(), std::move(work))).get();
}

std::byte *stand_in::OnHost(uint64_t address, size_t bytes) {
  const std::lock_guard lock(mutex);
  const auto next = allocations.upper_bound(address);
  Demand(next != allocations.begin() && address + bytes <= std::prev(next)->first + std::prev(next)->second,
         "memory that is allocated");
  return std::bit_cast<std::byte *>(address ^ kDeviceBit);
}

void stand_in::Count(const std::string &name, int64_t amount) {
  const std::lock_guard lock(mutex);
  counts[name] += amount;
}

extern "C" {

int64_t StandInCount(const char *name) {
  const std::lock_guard lock(mutex);
  return name == std::string_view("bytes in use") ? static_cast<int64_t>(allocated_bytes) : counts[name];
}

void StandInLimitMemory(size_t bytes) { limit_bytes = bytes; }

CUresult cuInit(unsigned /*flags*/) { return GpuCount() != 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE; }

CUresult cuDriverGetVersion(int *version) {
  *version = std::getenv("PRIMIR_STAND_IN_IS_OLD") != nullptr ? 12080 : CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult /*error*/, const char **text) {
  *text = "the stand-in has refused";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  *count = GpuCount();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int number) {
  *device = number;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice /*device*/) {
  *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice /*device*/) {
  *context = reinterpret_cast<CUcontext>(&streams);
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext /*context*/) {
  ++context_depth;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext * /*context*/) {
  Demand(context_depth-- > 0, "a context to pop");
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  const auto lock = InContext();
  std::ranges::for_each(streams, Drain);
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  constexpr size_t kAlignment = 256;
  const auto lock = InContext();
  if (bytes > limit_bytes || allocated_bytes > limit_bytes - bytes) return CUDA_ERROR_OUT_OF_MEMORY;
  void *block = std::aligned_alloc(kAlignment, bytes);
  if (block == nullptr) return CUDA_ERROR_OUT_OF_MEMORY;
  // This reads as NaN, to expose what a kernel leaves out.
  *address = reinterpret_cast<uint64_t>(std::memset(block, 0xFF, bytes)) ^ kDeviceBit;
  allocations[*address] = bytes;
  allocated_bytes += bytes;
  Count("allocations");
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  const auto lock = InContext();
  cuCtxSynchronize();
  std::free(OnHost(address, 0));
  allocated_bytes -= allocations.extract(address).mapped();
  return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void **block, size_t bytes) {
  *block = std::malloc(bytes);
  return *block != nullptr ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFreeHost(void *block) {
  cuCtxSynchronize();
  std::free(block);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  Count("bytes uploaded", static_cast<int64_t>(bytes));
  Enqueue(stream, [=] { std::memcpy(OnHost(to, bytes), from, bytes); });
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  Count("bytes downloaded", static_cast<int64_t>(bytes));
  Enqueue(stream, [=] { std::memcpy(to, OnHost(from, bytes), bytes); });
  return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  Enqueue(stream, [=] { std::memset(OnHost(to, bytes), value, bytes); });
  return CUDA_SUCCESS;
}

/// The image is what nvrtc.cc gives.
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  const auto lock = InContext();
  char *text = nullptr;
  const size_t argument_bytes = std::strtoul(static_cast<const char *>(image), &text, 10);
  Demand(argument_bytes != 0, "a module that is whole");
  *module = reinterpret_cast<CUmodule>(new CUfunc_st{argument_bytes, text});
  Count("modules");
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  *function = reinterpret_cast<CUfunction>(module);
  return name == std::string_view("Main") ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t /*index*/, size_t *offset, size_t *size) {
  *offset = 0;
  *size = function->argument_bytes;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *launch, CUfunction function, void **arguments, void ** /*extra*/) {
  Count("launches");
  Enqueue(launch->hStream, LaunchOf(function, launch->gridDimX, launch->blockDimX, arguments));
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned /*flags*/) {
  const auto lock = InContext();
  streams.insert(*stream = new CUstream_st());
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  const auto lock = InContext();
  Drain(stream);
  streams.erase(stream);
  delete stream;
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  const auto lock = InContext();
  Drain(stream);
  return CUDA_SUCCESS;
}

// Nothing else is on the default stream.
CUresult cuStreamWaitEvent(CUstream /*stream*/, CUevent /*event*/, unsigned /*flags*/) { return CUDA_SUCCESS; }

CUresult cuEventCreate(CUevent *event, unsigned /*flags*/) {
  *event = new CUevent_st();
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  delete event;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (stream != CU_STREAM_LEGACY) Enqueue(stream, [event] { event->time = std::chrono::steady_clock::now(); });
  return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  Count("timings");
  *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  const auto lock = InContext();
  stream->capture = new CUgraph_st();
  Count("captures");
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  const auto lock = InContext();
  *graph = std::exchange(stream->capture, nullptr);
  return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t * /*id*/,
                                CUgraph * /*graph*/, const CUgraphNode **nodes, const CUgraphEdgeData ** /*edges*/,
                                size_t *count) {
  *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
  *nodes = &stream->capture->latest;
  *count = 1;
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st();
  for (const auto &node : graph->nodes) (*executable)->nodes.push_back(node->work);
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  Count("replays");
  for (const Work &work : executable->nodes) Enqueue(stream, work);
  return CUDA_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS *given) {
  Count("updates");
  executable->nodes.at(node->position) = LaunchOf(given->func, given->gridDimX, given->blockDimX, given->kernelParams);
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  delete executable;
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  delete graph;
  return CUDA_SUCCESS;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
