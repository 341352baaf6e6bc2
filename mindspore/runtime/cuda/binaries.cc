#include "runtime/cuda/binaries.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <condition_variable>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <thread>
#include <vector>

#include "runtime/cuda/kernel_headers.h"
#include "runtime/cuda/libraries.h"

namespace mindspore::runtime::cuda {
namespace {

namespace fs = std::filesystem;

std::string Digest(std::string_view bytes) { return fmt::format("{:016x}", std::hash<std::string_view>()(bytes)); }

/// What decides a binary, beside its text and its options.
const std::string &Toolchain() {
  static const std::string kToolchain = [] {
    int major = 0;
    int minor = 0;
    Check(Nvrtc().nvrtcVersion(&major, &minor));
    std::string headers;
    for (const KernelHeader &header : KernelHeaders()) headers += header.text;
    return fmt::format("NVRTC {}.{} {}", major, minor, Digest(headers));
  }();
  return kToolchain;
}

/// Empty for none. The Python package keeps its cache in the same place.
fs::path CacheFolder() {
  if (const char *chosen = std::getenv("PRIMIR_CACHE_DIR")) return *chosen != 0 ? fs::path(chosen) / "cuda" : "";
  const char *caches = std::getenv("XDG_CACHE_HOME");
  const char *home = std::getenv("HOME");
  const fs::path folder = caches != nullptr && *caches != 0 ? caches : fs::path(home != nullptr ? home : "") / ".cache";
  return folder.is_absolute() ? folder / "primir" / "cuda" : "";
}

/// A file holds its key, the digest of its binary, and the binary. One that another user could have written is ignored.
std::optional<std::string> ReadCached(const fs::path &path, const std::string &key) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid()) return std::nullopt;
  const std::string bytes = (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
  const size_t start = key.size() + Digest("").size();
  if (bytes.size() <= start) return std::nullopt;
  std::string binary = bytes.substr(start);
  return bytes.starts_with(key + Digest(binary)) ? std::optional(std::move(binary)) : std::nullopt;
}

void WriteCached(const fs::path &path, const std::string &key, const std::string &binary) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  std::string draft = path.string() + ".XXXXXX";
  const int file = mkstemp(draft.data());
  if (file < 0) return;
  const std::string bytes = key + Digest(binary) + binary;
  const bool is_whole = write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
  if (close(file) != 0 || !is_whole || rename(draft.c_str(), path.c_str()) != 0) unlink(draft.c_str());
}

std::string Compile(const std::string &text, std::span<const char *const> options) {
  // Each compiler at work takes a core and much memory.
  static std::mutex mutex;
  static std::condition_variable has_ended;
  static unsigned idle_cores = std::max(std::thread::hardware_concurrency(), 1U);
  {
    std::unique_lock lock(mutex);
    has_ended.wait(lock, [] { return idle_cores != 0; });
    --idle_cores;
  }
  const absl::Cleanup leave = [] {
    const std::lock_guard lock(mutex);
    ++idle_cores;
    has_ended.notify_one();
  };
  const NvrtcFunctions &nvrtc = Nvrtc();
  std::vector<const char *> names;
  std::vector<const char *> texts;
  for (const KernelHeader &header : KernelHeaders()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  nvrtcProgram program = nullptr;
  Check(nvrtc.nvrtcCreateProgram(&program, text.c_str(), "kernel.cu", std::ssize(names), texts.data(), names.data()));
  const absl::Cleanup destroy = [&] { nvrtc.nvrtcDestroyProgram(&program); };
  size_t size = 0;
  if (const nvrtcResult status = nvrtc.nvrtcCompileProgram(program, std::ssize(options), options.data());
      status != NVRTC_SUCCESS) {
    Check(nvrtc.nvrtcGetProgramLogSize(program, &size));
    std::string log(size, '\0');
    Check(nvrtc.nvrtcGetProgramLog(program, log.data()));
    throw Error(fmt::format("NVRTC cannot compile a kernel: {}\n{}", nvrtc.nvrtcGetErrorString(status), log.c_str()));
  }
  Check(nvrtc.nvrtcGetCUBINSize(program, &size));
  std::string binary(size, '\0');
  Check(nvrtc.nvrtcGetCUBIN(program, binary.data()));
  return binary;
}

}  // namespace

std::string BinaryOf(const std::string &text, int architecture) {
  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  // A value that a kernel computes twice must be the same both times, so only explicit calls fuse a product and a sum.
  const std::array options = {target.c_str(), "--std=c++17", "--device-as-default-execution-space", "--fmad=false"};
  const std::string key = fmt::format("{}\n{}\n{}\n", Toolchain(), fmt::join(options, " "), text);
  const fs::path folder = CacheFolder();
  if (folder.empty()) return Compile(text, options);
  const fs::path path = folder / Digest(key);
  if (std::optional<std::string> cached = ReadCached(path, key)) return std::move(*cached);
  std::string binary = Compile(text, options);
  WriteCached(path, key, binary);
  return binary;
}

}  // namespace mindspore::runtime::cuda
