#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "utils/namespace.h"

namespace mindspore {

// MindSpore fixes this header's path. It is implemented in ir/, which utils/ may not include.
enum TypeId : int;
class Type;
namespace tensor {
class Tensor;
using TensorPtr = std::shared_ptr<Tensor>;
}  // namespace tensor

class TensorConstructUtils {
 public:
  static tensor::TensorPtr CreateZerosTensor(TypeId dtype, const std::vector<int64_t> &shape);
  static tensor::TensorPtr CreateOnesTensor(TypeId dtype, const std::vector<int64_t> &shape);
  /// Copies the tensor's elements from `data`.
  static tensor::TensorPtr CreateTensor(TypeId dtype, const std::vector<int64_t> &shape, const void *data);

  static tensor::TensorPtr CreateZerosTensor(const std::shared_ptr<Type> &dtype, const std::vector<int64_t> &shape);
  static tensor::TensorPtr CreateOnesTensor(const std::shared_ptr<Type> &dtype, const std::vector<int64_t> &shape);
  static tensor::TensorPtr CreateTensor(const std::shared_ptr<Type> &dtype, const std::vector<int64_t> &shape,
                                        const void *data);
};

}  // namespace mindspore
