#include "utils/tensor_construct_utils.h"

#include <algorithm>
#include <bit>

#include "ir/tensor.h"
#include "utils/text.h"

namespace mindspore {
namespace {

/// The low bits of the number one. A complex number has them in its real part, which comes first.
uint64_t BitsOfOne(TypeId dtype) {
  switch (dtype) {
    case kNumberTypeFloat32:
    case kNumberTypeComplex64:
      return std::bit_cast<uint32_t>(1.0F);
    case kNumberTypeFloat64:
    case kNumberTypeComplex128:
      return std::bit_cast<uint64_t>(1.0);
    case kNumberTypeFloat16:
      return 0x3C00;
    case kNumberTypeBFloat16:
      return 0x3F80;
    default:
      if (dtype == kNumberTypeBool || kIntegerTypes.contains(dtype)) return 1;
      throw TypeError(fmt::format("cannot fill a {} tensor with ones", DTypeName(dtype)));
  }
}

TypeId IdOf(const TypePtr &dtype) {
  MS_EXCEPTION_IF_NULL(dtype);
  return dtype->type_id();
}

}  // namespace

tensor::TensorPtr TensorConstructUtils::CreateZerosTensor(TypeId dtype, const ShapeVector &shape) {
  return std::make_shared<tensor::Tensor>(dtype, shape);
}

tensor::TensorPtr TensorConstructUtils::CreateOnesTensor(TypeId dtype, const ShapeVector &shape) {
  static_assert(std::endian::native == std::endian::little);
  dtype = tensor::Tensor(dtype, {}).data_type();
  const auto one = std::bit_cast<std::array<std::byte, sizeof(uint64_t)>>(BitsOfOne(dtype));
  const size_t width = DTypeBits(dtype) / 8;
  return std::make_shared<tensor::Tensor>(dtype, shape, [one, width](std::span<std::byte> data) {
    for (size_t at = 0; at < data.size(); at += width) std::copy_n(one.begin(), std::min(width, one.size()), &data[at]);
  });
}

tensor::TensorPtr TensorConstructUtils::CreateTensor(TypeId dtype, const ShapeVector &shape, const void *data) {
  tensor::TensorPtr tensor = CreateZerosTensor(dtype, shape);
  if (tensor->Size() != 0) MS_EXCEPTION_IF_NULL(data);
  std::copy_n(static_cast<const std::byte *>(data), tensor->Size(), static_cast<std::byte *>(tensor->data_c()));
  return tensor;
}

tensor::TensorPtr TensorConstructUtils::CreateZerosTensor(const TypePtr &dtype, const ShapeVector &shape) {
  return CreateZerosTensor(IdOf(dtype), shape);
}

tensor::TensorPtr TensorConstructUtils::CreateOnesTensor(const TypePtr &dtype, const ShapeVector &shape) {
  return CreateOnesTensor(IdOf(dtype), shape);
}

tensor::TensorPtr TensorConstructUtils::CreateTensor(const TypePtr &dtype, const ShapeVector &shape, const void *data) {
  return CreateTensor(IdOf(dtype), shape, data);
}

}  // namespace mindspore
