#include "formats/onnx/tensor_reader.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "formats/onnx/dtypes.h"
#include "formats/onnx/wire.h"
#include "kernels/small_types.h"
#include "kernels/strings.h"
#include "utils/text.h"

namespace mindspore::onnx {
namespace {

using Bytes = std::span<std::byte>;
using Stored = tensor::Tensor::Stored;

size_t ParseCount(const proto::Entry &entry) {
  const std::string_view text = entry.value();
  size_t count = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || stop != text.end()) {
    throw FileError(fmt::format("the {} of external data is '{}', which is no count", entry.key(), Escaped(text)));
  }
  return count;
}

Stored OpenExternal(const proto::Tensor &tensor, const Source &source, size_t size) {
  formats::ExternalData external{.tensor = tensor.name(), .length = size};
  for (const proto::Entry &entry : tensor.external_data()) {
    if (entry.key() == "location") external.location = entry.value();
    if (entry.key() == "offset") external.offset = ParseCount(entry);
    if (entry.key() == "length") external.length = ParseCount(entry);
  }
  return external.Open(source, size);
}

/// Each entry of a typed field holds `width` bytes of data in its low end.
template <typename T>
void LoadTyped(std::string_view field, const google::protobuf::RepeatedField<T> &values, size_t width, Bytes data) {
  if (values.size() * width != data.size()) {
    throw ValueError(fmt::format("its dtype and shape need {} in {}, but it has {}",
                                 Counted(data.size() / width, "value"), field, values.size()));
  }
  for (int i = 0; i < values.size(); ++i) std::memcpy(&data[i * width], &values[i], width);
}

/// Unlike the other types of fewer than 8 bits, these have an entry for each element.
void LoadSixBits(const proto::Tensor &tensor, Bytes data) {
  std::vector<std::byte> elements(SizeOf(ShapeVector(tensor.dims().begin(), tensor.dims().end())));
  LoadTyped("int32_data", tensor.int32_data(), 1, elements);
  kernels::PackBits(elements, 6, data.data());
}

void LoadFields(const proto::Tensor &tensor, Bytes data) {
  const TypeId dtype = FromOnnxDType(tensor.data_type());
  const size_t width = (DTypeBits(dtype) + 7) / 8;
  switch (dtype) {
    case kNumberTypeFloat32:
    case kNumberTypeComplex64:
      return LoadTyped("float_data", tensor.float_data(), sizeof(float), data);
    case kNumberTypeFloat64:
    case kNumberTypeComplex128:
      return LoadTyped("double_data", tensor.double_data(), sizeof(double), data);
    case kNumberTypeInt64:
      return LoadTyped("int64_data", tensor.int64_data(), width, data);
    case kNumberTypeUInt32:
    case kNumberTypeUInt64:
      return LoadTyped("uint64_data", tensor.uint64_data(), width, data);
    case kNumberTypeFloat6E2M3:
    case kNumberTypeFloat6E3M2:
      return LoadSixBits(tensor, data);
    default:
      return LoadTyped("int32_data", tensor.int32_data(), width, data);
  }
}

Stored OpenParsed(std::string_view bytes, const Source &source, size_t size) {
  const auto tensor = Parsed<proto::Tensor>(source.bytes.CopyOf(bytes));
  if (tensor.data_location() == 1) return OpenExternal(tensor, source, size);
  // Weights that were stripped from a file do not keep it from being checked.
  if (tensor.float_data().empty() && tensor.double_data().empty() && tensor.int64_data().empty() &&
      tensor.uint64_data().empty() && tensor.int32_data().empty()) {
    throw FileError(fmt::format("the tensor '{}' has no data", Escaped(tensor.name())));
  }
  // An entry takes a byte or more of the file, and gives 8 at most.
  if (size / 8 > bytes.size()) throw ValueError("its dtype and shape need more values than it has");
  const auto decoded = std::make_shared<std::string>(size, '\0');
  LoadFields(tensor, std::as_writable_bytes(std::span(*decoded)));
  return {{*decoded, decoded}, *decoded};
}

/// Positions are either flat or one row of coordinates for each value.
void Densify(const tensor::Tensor &values, const tensor::TensorPtr &positions, const ShapeVector &shape, Bytes data) {
  const size_t width = DTypeBits(values.data_type()) / 8;
  const ShapeVector extents = positions->shape().size() == 1 ? ShapeVector{SizeOf(shape)} : shape;
  if (width == 0 || !kSignedTypes.contains(positions->data_type()) ||
      positions->ElementsNum() != values.ElementsNum() * std::ssize(extents)) {
    throw ValueError("its indices do not match its values");
  }
  // ONNX Runtime saves them in the narrowest type that holds them.
  const std::vector<int64_t> indices = kernels::Array::FromTensor(positions).ToVector<int64_t>();
  auto index = indices.begin();
  for (int64_t i = 0; i < values.ElementsNum(); ++i) {
    int64_t offset = 0;
    for (const int64_t extent : extents) {
      if (*index < 0 || *index >= extent) throw ValueError(fmt::format("its index {} is out of range", *index));
      offset = offset * extent + *index++;
    }
    std::memcpy(&data[offset * width], static_cast<const std::byte *>(values.data_c()) + i * width, width);
  }
}

std::string_view LastField(std::string_view message, int number) {
  std::string_view found;
  for (FieldReader reader(message); const Field *field = reader.Next();) {
    if (field->number() == number) found = field->bytes();
  }
  return found;
}

}  // namespace

std::string_view TensorName(std::string_view bytes, bool sparse) {
  return LastField(sparse ? LastField(bytes, proto::SparseTensor::kValuesFieldNumber) : bytes,
                   proto::Tensor::kNameFieldNumber);
}

NamedTensor ReadTensor(std::string_view bytes, const SourcePtr &source) {
  NamedTensor result;
  ShapeVector shape;
  int64_t onnx_dtype = 0;
  std::string_view raw;
  for (FieldReader reader(bytes); const Field *field = reader.Next();) {
    if (field->number() == proto::Tensor::kDimsFieldNumber) field->AppendTo(shape);
    if (field->number() == proto::Tensor::kDataTypeFieldNumber) onnx_dtype = field->integer();
    if (field->number() == proto::Tensor::kNameFieldNumber) result.name = field->bytes();
    if (field->number() == proto::Tensor::kRawDataFieldNumber) raw = field->bytes();
    if (field->number() == proto::Tensor::kDataLocationFieldNumber) result.is_external = field->integer() == 1;
  }
  const TypeId dtype = FromOnnxDType(onnx_dtype);
  if (dtype == kTypeUnknown) throw ValueError(fmt::format("{} is not the number of a dtype", onnx_dtype));
  if (dtype == kObjectTypeString && raw.empty()) {
    // The source keeps the bytes alive.
    result.tensor = kernels::StringTensor(std::move(shape), [bytes, source] {
      const auto parsed = Parsed<proto::Tensor>(source->bytes.CopyOf(bytes));
      return std::vector(parsed.string_data().begin(), parsed.string_data().end());
    });
    return result;
  }
  const auto find = [bytes, raw, source](size_t size) {
    return raw.empty() ? OpenParsed(bytes, *source, size) : Stored{source->bytes, raw};
  };
  result.tensor = std::make_shared<tensor::Tensor>(dtype, std::move(shape), tensor::Tensor::Finder{find});
  if (!raw.empty() && raw.size() != result.tensor->Size()) {
    throw ValueError(fmt::format("{}{} takes {}, but it has {}", DTypeName(dtype), ListText(result.tensor->shape()),
                                 Counted(result.tensor->Size(), "byte"), raw.size()));
  }
  return result;
}

NamedTensor ReadSparseTensor(std::string_view bytes, const SourcePtr &source) {
  NamedTensor result = ReadTensor(LastField(bytes, proto::SparseTensor::kValuesFieldNumber), source);
  const tensor::TensorPtr values = result.tensor;
  // A tensor of only zeros may leave its indices out.
  const std::string_view indices = LastField(bytes, proto::SparseTensor::kIndicesFieldNumber);
  const tensor::TensorPtr positions = indices.empty()
                                        ? std::make_shared<tensor::Tensor>(kNumberTypeInt64, ShapeVector{0})
                                        : ReadTensor(indices, source).tensor;
  ShapeVector shape;
  for (FieldReader reader(bytes); const Field *field = reader.Next();) {
    if (field->number() == proto::SparseTensor::kDimsFieldNumber) field->AppendTo(shape);
  }
  result.tensor = std::make_shared<tensor::Tensor>(
    values->data_type(), shape, [values, positions, shape](Bytes data) { Densify(*values, positions, shape, data); });
  return result;
}

}  // namespace mindspore::onnx
