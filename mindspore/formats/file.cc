#include "formats/file.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "formats/output_file.h"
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

}  // namespace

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
  if (address == MAP_FAILED) Fail("read", path, fmt::format("its {} bytes cannot be mapped: {}", size, LastError()));
  return {{static_cast<const char *>(address), size}, {address, [size](void *mapped) { munmap(mapped, size); }}, true};
}

void WriteAtomically(const fs::path &path, std::span<const std::string_view> pieces) {
  OutputFile file(path);
  for (const std::string_view piece : pieces) file.Write(piece);
  file.Commit();
}

}  // namespace mindspore::formats
