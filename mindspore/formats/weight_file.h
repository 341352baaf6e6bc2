#pragma once

#include <absl/container/flat_hash_map.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "formats/save_options.h"
#include "ir/tensor.h"

namespace mindspore::formats {

/// Protocol Buffers cannot read a longer message.
constexpr uint64_t kMaxModelSize = (uint64_t{1} << 31) - 1;

/// An encoded message that refers to its tensors' data, so that they go to the file without being copied.
class Encoded {
 public:
  using Piece = std::variant<std::string, tensor::TensorPtr>;

  Encoded() = default;
  /// Encoded fields, such as a whole serialized message. More fields may follow them.
  explicit Encoded(std::string_view fields) { Append(fields); }

  void Append(std::string_view bytes);
  void Append(const tensor::TensorPtr &data);
  void Append(Encoded fields);
  /// Appends a field that holds a message, or the bytes of a tensor.
  void AddField(int number, Encoded message);
  void AddField(int number, const tensor::TensorPtr &data);

  uint64_t size() const { return size_; }
  const std::vector<Piece> &pieces() const { return pieces_; }

 private:
  void AppendHeader(int number, uint64_t size);

  std::vector<Piece> pieces_;
  uint64_t size_ = 0;
};

/// Saves a model and the file of weights beside it, such that a failure at any point leaves an earlier model whole.
///
/// `Add` the external tensors if there are any, `Write` them, and `Commit` the model. The weights' file is named after
/// the model and its own content, so it never replaces other weights. It lies beside the real model if that is reached
/// through a link, and is open to whom the weights or the model that it replaces were. Every method may throw
/// FileError.
class WeightFile {
 public:
  /// The file starts with `header`.
  WeightFile(std::filesystem::path model, SaveOptions options, std::string_view header = {});
  WeightFile(const WeightFile &) = delete;
  WeightFile &operator=(const WeightFile &) = delete;
  /// Removes the weights again if their model did not follow.
  ~WeightFile();

  /// Gives the offset that the data will have, a multiple of 64. A tensor that is added twice is stored once.
  uint64_t Add(const tensor::TensorPtr &tensor);
  /// Gives the name of the file, which is in the model's folder. Without tensors there is no file, and no name.
  std::string Write();
  /// Writes the model, and then removes the weights that only the model it replaces used.
  void Commit(const Encoded &model);

 private:
  std::filesystem::path model_;
  SaveOptions options_;
  Encoded content_;
  absl::flat_hash_map<const tensor::Tensor *, uint64_t> offsets_;
  std::string name_;
  /// The new file and a new link to it, while no model uses them.
  std::vector<std::filesystem::path> orphans_;
};

}  // namespace mindspore::formats
