#include "formats/file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include "utils/text.h"

namespace mindspore::formats {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void Fail(std::string_view action, const fs::path &path, std::string_view reason) {
  throw FileError(fmt::format("cannot {} '{}': {}", action, Escaped(path.string()), reason));
}

std::string LastError() { return std::generic_category().message(errno); }

struct CloseFile {
  void operator()(std::FILE *file) const { (void)std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

bool WriteAll(std::FILE *file, std::span<const std::string_view> pieces) {
  for (const std::string_view piece : pieces) {
    if (std::fwrite(piece.data(), 1, piece.size(), file) != piece.size()) return false;
  }
  return std::fflush(file) == 0;
}

}  // namespace

void SharedBytes::Passed(std::string_view part) const {
  constexpr size_t kStride = 8 << 20;
  const size_t start = part.data() - view.data();
  if (!is_mapped || start / kStride == (start + part.size()) / kStride) return;
  // The pages stay in the system's cache, and come back when they are used again.
  madvise(const_cast<char *>(view.data()), view.size(), MADV_DONTNEED);
}

SharedBytes MapFile(const fs::path &path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) Fail("read", path, error.message());
  if (fs::is_directory(status)) Fail("read", path, "it is a folder");
  if (!fs::is_regular_file(status)) Fail("read", path, "it is not a regular file");
  const File file(std::fopen(path.c_str(), "rbe"));
  struct stat info{};
  if (file == nullptr || fstat(fileno(file.get()), &info) != 0) Fail("read", path, LastError());
  const auto size = static_cast<size_t>(info.st_size);
  if (size == 0) return {};
  void *address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  if (address == MAP_FAILED) Fail("read", path, LastError());
  return {{static_cast<const char *>(address), size}, {address, [size](void *mapped) { munmap(mapped, size); }}, true};
}

void WriteAtomically(const fs::path &path, std::span<const std::string_view> pieces) {
  std::error_code ignored;
  const fs::file_status existing = fs::status(path, ignored);
  if (fs::exists(existing) && !fs::is_regular_file(existing)) {
    // A device or a pipe must not be replaced by a file.
    const File stream(std::fopen(path.c_str(), "wbe"));
    if (stream == nullptr || !WriteAll(stream.get(), pieces)) Fail("write", path, LastError());
    return;
  }
  const fs::path target = fs::exists(existing) ? fs::canonical(path) : path;
  const fs::path draft = target.parent_path() / fmt::format(".primir-{:08x}.tmp", std::random_device()());
  const File file(std::fopen(draft.c_str(), "wbxe"));
  if (file == nullptr) Fail("write", path, LastError());
  if (fs::exists(existing)) fs::permissions(draft, existing.permissions(), ignored);
  if (!WriteAll(file.get(), pieces) || fsync(fileno(file.get())) != 0 ||
      std::rename(draft.c_str(), target.c_str()) != 0) {
    const std::string reason = LastError();
    fs::remove(draft, ignored);
    Fail("write", path, reason);
  }
}

}  // namespace mindspore::formats
