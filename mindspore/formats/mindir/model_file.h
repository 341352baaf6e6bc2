#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "formats/mindir/mindir.pb.h"
#include "formats/tensor_data.h"
#include "ir/tensor.h"

namespace mindspore::mindir {

namespace proto = ::primir::mindir_proto;

/// The newest `mind_ir_version` that can be read.
constexpr int64_t kNewestDialect = 3;

/// A MindIR file with everything decoded but the data of its tensors, which stays on disk until it is used.
class ModelFile {
 public:
  /// Throws FileError, which names the cause, for what is no MindIR model or is too new.
  explicit ModelFile(const std::filesystem::path &path);

  const proto::Model &model() const { return model_; }

  /// A tensor of this file. Throws FileError if its dtype, shape and data disagree, or the data is out of reach.
  tensor::TensorPtr ReadTensor(const proto::Tensor &tensor) const;
  /// The weight that has this name in the file, such as `net:conv.weight`; null if there is none. Throws the same.
  tensor::TensorPtr Weight(std::string_view name) const;

  /// Throws the FileError that says why the file cannot be read.
  [[noreturn]] void Refuse(std::string_view reason) const;

 private:
  std::string label_;
  formats::SourcePtr source_;
  proto::Model model_;
  std::map<std::string, int, std::less<>> weights_;
};

/// Whether a message holds a tensor's elements, and not only a type.
bool HasData(const proto::Tensor &tensor);

/// The user's name for an input or a weight, which the file prefixes with that of the graph.
std::string_view UserName(std::string_view name);

}  // namespace mindspore::mindir
