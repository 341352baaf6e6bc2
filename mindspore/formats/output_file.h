#pragma once

#include <cstdio>
#include <filesystem>
#include <string_view>

#include "utils/error.h"

namespace mindspore::formats {

/// The file that writing to `path` reaches, whether or not it exists. Throws FileError for a circle of links.
std::filesystem::path FollowLinks(const std::filesystem::path &path);

/// Gives an open file the owner, the group and the permissions of `from`, as far as this process may.
void CopyAccess(const std::filesystem::path &from, int descriptor);

/// A file that appears whole or not at all. Every method throws FileError.
class OutputFile {
 public:
  /// It is open to whom the file that it replaces was, or else to whom `like` is, if either exists.
  explicit OutputFile(std::filesystem::path path, const std::filesystem::path &like = {});
  OutputFile(const OutputFile &) = delete;
  OutputFile &operator=(const OutputFile &) = delete;
  ~OutputFile();

  void Write(std::string_view bytes);
  /// Puts the file in the place of whatever had its name.
  void Commit();
  /// The same under another name in its folder, for a name that depends on what was written.
  void CommitAs(const std::filesystem::path &name);

 private:
  [[noreturn]] void Fail() const;

  std::filesystem::path path_;
  /// `path_` with a symbolic link followed. It and `draft_` are empty for a device or a pipe.
  std::filesystem::path target_;
  std::filesystem::path draft_;
  bool draft_exists_ = false;
  std::FILE *stream_ = nullptr;
};

}  // namespace mindspore::formats
