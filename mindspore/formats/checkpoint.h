#pragma once

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "formats/file.h"
#include "formats/save_options.h"
#include "ir/tensor.h"

namespace mindspore::formats {

/// A tensor, or a text such as a note on the training run, in UTF-32 as MindSpore stores it.
using CheckpointValue = std::variant<tensor::TensorPtr, std::string>;

/// A file of named values in MindSpore's `.ckpt` format.
class Checkpoint {
 public:
  /// Reads the names and types. Throws FileError, under `verify` also if the file has a checksum that is wrong.
  explicit Checkpoint(const std::filesystem::path &path, bool verify = false);

  size_t size() const { return entries_.size(); }
  const std::string &name(size_t i) const { return entries_.at(i).name; }
  /// Each call gives a new tensor, which reads its data when it is first used, and throws FileError if the file has
  /// changed by then. This throws FileError for a kind of value that primir lacks.
  CheckpointValue value(size_t i) const;

  /// The file appears whole or not at all. Throws FileError, and TypeError for a dtype that the format lacks.
  static void Save(const std::filesystem::path &path,
                   const std::vector<std::pair<std::string, CheckpointValue>> &values, bool with_checksum = false,
                   const decltype(SaveOptions::progress) &progress = nullptr);

 private:
  struct Entry {
    std::string name;
    TypeId dtype = kTypeUnknown;
    ShapeVector shape;
    /// A large tensor is stored in several pieces.
    std::vector<std::string_view> pieces;
    /// What it is, if primir lacks that.
    std::string unreadable;
  };

  void AddEntry(std::string_view message);
  static void Complete(Entry &entry);

  SharedBytes file_;
  std::vector<Entry> entries_;
};

}  // namespace mindspore::formats
