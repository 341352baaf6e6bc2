#include "formats/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "utils/text.h"

namespace mindspore::formats {
namespace {

namespace fs = std::filesystem;

constexpr const char *kOpenFiles = "/proc/self/fd";

fs::path FolderOf(const fs::path &file) { return file.has_parent_path() ? file.parent_path() : "."; }

/// A file without a name leaves nothing behind when the process is killed. Null where the system has no such files.
std::FILE *OpenUnnamed(const fs::path &folder) {
  if (access(kOpenFiles, X_OK) != 0) return nullptr;
  const int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  return descriptor >= 0 ? fdopen(descriptor, "wb") : nullptr;
}

/// Keeps renames in order across a loss of power. Not every file system can.
void SyncFolder(const fs::path &folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

void CopyAccess(const fs::path &from, int descriptor) {
  struct stat old{};
  if (from.empty() || stat(from.c_str(), &old) != 0) return;
  const bool same_group =
    fchown(descriptor, old.st_uid, old.st_gid) == 0 || fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
  // Another group must not gain what was granted to this one.
  fchmod(descriptor, old.st_mode & (same_group ? 0777 : 0707));
  constexpr const char *kAccessList = "system.posix_acl_access";
  constexpr size_t kLongestList = 64 << 10;
  std::string list(kLongestList, '\0');
  const ssize_t size = same_group ? getxattr(from.c_str(), kAccessList, list.data(), list.size()) : 0;
  size > 0 ? fsetxattr(descriptor, kAccessList, list.data(), size, 0) : fremovexattr(descriptor, kAccessList);
}

fs::path FollowLinks(const fs::path &path) {
  constexpr int kMaxLinks = 40;
  fs::path target = path;
  std::error_code error;
  for (int links = 0; fs::is_symlink(target, error); ++links) {
    if (links == kMaxLinks)
      throw FileError(fmt::format("cannot write '{}': its links form a circle", Escaped(path.string())));
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  return target;
}

OutputFile::OutputFile(fs::path path, const fs::path &like) : path_(std::move(path)) {
  if (path_.empty()) throw FileError("cannot write '': a file needs a name");
  std::error_code ignored;
  const fs::file_status existing = fs::status(path_, ignored);
  if (fs::exists(existing) && !fs::is_regular_file(existing)) {
    // A device or a pipe must not be replaced by a file.
    stream_ = std::fopen(path_.c_str(), "wbe");
    if (stream_ == nullptr) Fail();
    return;
  }
  target_ = FollowLinks(path_);
  draft_ = FolderOf(target_) / fmt::format(".primir-{:08x}.tmp", std::random_device()());
  stream_ = OpenUnnamed(FolderOf(target_));
  if (stream_ == nullptr) {
    stream_ = std::fopen(draft_.c_str(), "wbxe");
    if (stream_ == nullptr) Fail();
    draft_exists_ = true;
  }
  CopyAccess(fs::exists(existing) ? target_ : like, fileno(stream_));
}

OutputFile::~OutputFile() {
  (void)std::fclose(stream_);
  if (draft_exists_) unlink(draft_.c_str());
}

void OutputFile::Write(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) Fail();
}

void OutputFile::Commit() {
  if (std::fflush(stream_) != 0) Fail();
  if (target_.empty()) return;
  if (fsync(fileno(stream_)) != 0) Fail();
  if (!draft_exists_) {
    const std::string unnamed = fmt::format("{}/{}", kOpenFiles, fileno(stream_));
    if (linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) != 0) Fail();
    draft_exists_ = true;
  }
  if (std::rename(draft_.c_str(), target_.c_str()) != 0) Fail();
  draft_exists_ = false;
  SyncFolder(FolderOf(target_));
}

void OutputFile::CommitAs(const fs::path &name) {
  path_ = target_.replace_filename(name);
  Commit();
}

void OutputFile::Fail() const {
  const std::string reason = std::generic_category().message(errno);
  throw FileError(fmt::format("cannot write '{}': {}", Escaped(path_.string()), reason));
}

}  // namespace mindspore::formats
