#include "formats/file.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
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

int64_t Nanoseconds(timespec time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

class OpenFile final : public MappedFile {
 public:
  explicit OpenFile(fs::path path) : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) Fail("read", path_, LastError());
    absl::Cleanup undo = [this] { close(descriptor_); };
    opened_ = Status();
    std::move(undo).Cancel();
  }
  OpenFile(const OpenFile &) = delete;
  OpenFile &operator=(const OpenFile &) = delete;
  ~OpenFile() override {
    if (mapping_ != MAP_FAILED) munmap(mapping_, size());
    close(descriptor_);
  }

  size_t size() const { return static_cast<size_t>(opened_.st_size); }
  FileStamp stamp() const { return {opened_.st_dev, opened_.st_ino, opened_.st_size, Nanoseconds(opened_.st_mtim)}; }

  std::string_view Map() {
    mapping_ = mmap(nullptr, size(), PROT_READ, MAP_PRIVATE, descriptor_, 0);
    if (mapping_ == MAP_FAILED)
      Fail("read", path_, fmt::format("its {} bytes cannot be mapped: {}", size(), LastError()));
    return {static_cast<const char *>(mapping_), size()};
  }

  void Read(size_t offset, std::span<std::byte> data) const override {
    while (!data.empty()) {
      const ssize_t count = pread(descriptor_, data.data(), data.size(), static_cast<off_t>(offset));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) Fail("read", path_, LastError());
      if (count == 0) ThrowChanged();
      offset += count;
      data = data.subspan(count);
    }
  }

  void CheckUnchanged() const override {
    const struct stat now = Status();
    // `cp -p` sets the time of writing back, but not that of the last change, which a new link or mode moves too.
    const bool touched = Nanoseconds(now.st_ctim) != Nanoseconds(opened_.st_ctim) && now.st_nlink == opened_.st_nlink &&
                         now.st_mode == opened_.st_mode;
    if (touched || now.st_size != opened_.st_size || Nanoseconds(now.st_mtim) != stamp().written) ThrowChanged();
  }

  [[noreturn]] void ThrowChanged() const override {
    Fail("read", path_, "it has been changed since it was opened; load it again");
  }

 private:
  struct stat Status() const {
    struct stat status{};
    if (fstat(descriptor_, &status) != 0) Fail("read", path_, LastError());
    return status;
  }

  fs::path path_;
  int descriptor_;
  struct stat opened_{};
  void *mapping_ = MAP_FAILED;
};

}  // namespace

SharedBytes MapFile(const fs::path &path, FileStamp *stamp) {
  constexpr size_t kSmallFile = 1 << 20;
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) Fail("read", path, error.message());
  if (fs::is_directory(status)) Fail("read", path, "it is a folder");
  if (!fs::is_regular_file(status)) Fail("read", path, "it is not a regular file");
  const auto file = std::make_shared<OpenFile>(path);
  if (stamp != nullptr) *stamp = file->stamp();
  if (file->size() > kSmallFile) return {file->Map(), file, file.get()};
  const auto bytes = std::make_shared<std::string>(file->size(), '\0');
  file->Read(0, std::as_writable_bytes(std::span(*bytes)));
  file->CheckUnchanged();
  return {*bytes, bytes};
}

void WriteAtomically(const fs::path &path, std::span<const std::string_view> pieces) {
  OutputFile file(path);
  for (const std::string_view piece : pieces) file.Write(piece);
  file.Commit();
}

}  // namespace mindspore::formats
