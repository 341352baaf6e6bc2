#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>
#include <vector>

#include "ir/tensor.h"

namespace mindspore::mindir {

/// The tensors that a file stores as parameters. MindSpore's graph and primir's record both refer to them by name.
class ParameterTable {
 public:
  /// A constant of up to this many bytes is written where it is used, and no such tensor goes to an external file.
  static constexpr size_t kSmallTensor = 1024;

  struct Entry {
    std::string name;
    tensor::TensorPtr tensor;
  };

  /// The name in the file of a tensor, which is added under a name like `wish` if it is new.
  std::string NameOf(const tensor::TensorPtr &tensor, std::string_view wish = "constant");
  /// Takes a name like `wish` in the main graph, for something else than a tensor.
  std::string Claim(std::string_view wish);

  const std::vector<Entry> &entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
  absl::flat_hash_map<const tensor::Tensor *, size_t> positions_;
  /// For each name that is taken, the last suffix that was tried after it.
  absl::flat_hash_map<std::string, size_t> taken_;
};

/// The name of the main graph, with which those of its inputs and parameters start.
constexpr std::string_view kMainGraph = "main";

}  // namespace mindspore::mindir
