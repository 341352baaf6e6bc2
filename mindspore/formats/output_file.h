#pragma once

#include <cstdio>
#include <filesystem>
#include <string_view>

#include "utils/error.h"

namespace mindspore::formats {

/// A file that appears whole or not at all. Every method throws FileError.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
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
