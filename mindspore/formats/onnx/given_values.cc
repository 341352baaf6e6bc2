#include "formats/onnx/given_values.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "formats/onnx/dtypes.h"
#include "formats/onnx/importer.h"
#include "utils/text.h"

namespace mindspore::onnx {
namespace {

/// False if `T` cannot hold it.
template <typename T>
bool AppendNumber(InputValue::Number number, std::string &bytes) {
  const int64_t *whole = std::get_if<int64_t>(&number);
  T element{};
  if constexpr (std::floating_point<T>) {
    const double real = whole != nullptr ? static_cast<double>(*whole) : std::get<double>(number);
    if (std::isfinite(real) && std::abs(real) > std::numeric_limits<T>::max()) return false;
    element = static_cast<T>(real);
  } else if constexpr (std::same_as<T, bool>) {
    if (whole == nullptr || (*whole != 0 && *whole != 1)) return false;
    element = *whole == 1;
  } else {
    if (whole == nullptr || !std::in_range<T>(*whole)) return false;
    element = static_cast<T>(*whole);
  }
  bytes.append(reinterpret_cast<const char *>(&element), sizeof element);
  return true;
}

using NumberAppender = bool (*)(InputValue::Number, std::string &);

NumberAppender AppenderOf(TypeId dtype) {
  static constexpr auto kAppenders = std::to_array<std::pair<TypeId, NumberAppender>>({
    {kNumberTypeBool, AppendNumber<bool>},
    {kNumberTypeInt8, AppendNumber<int8_t>},
    {kNumberTypeInt16, AppendNumber<int16_t>},
    {kNumberTypeInt32, AppendNumber<int32_t>},
    {kNumberTypeInt64, AppendNumber<int64_t>},
    {kNumberTypeUInt8, AppendNumber<uint8_t>},
    {kNumberTypeUInt16, AppendNumber<uint16_t>},
    {kNumberTypeUInt32, AppendNumber<uint32_t>},
    {kNumberTypeUInt64, AppendNumber<uint64_t>},
    {kNumberTypeFloat32, AppendNumber<float>},
    {kNumberTypeFloat64, AppendNumber<double>},
  });
  for (const auto &[known, append] : kAppenders) {
    if (known == dtype) return append;
  }
  return nullptr;
}

Rope GraphWithValues(const ModelView &model, std::span<const InputValue> values) {
  const auto find = [&](std::string_view name) { return std::ranges::find(values, name, &InputValue::name); };
  Rope rope;
  std::vector<std::string> inputs;
  for (FieldReader reader(model.graph); const Field *field = reader.Next();) {
    const bool is_sparse = field->number() == proto::Graph::kSparseInitializerFieldNumber;
    if (is_sparse || field->number() == proto::Graph::kInitializerFieldNumber) {
      if (find(TensorName(field->bytes(), is_sparse)) != values.end()) continue;
    } else if (field->number() == proto::Graph::kInputFieldNumber) {
      const auto input = Parsed<proto::ValueInfo>(field->bytes());
      if (const auto value = find(inputs.emplace_back(input.name())); value != values.end()) {
        rope.AddMessage(proto::Graph::kInitializerFieldNumber, InitializerOf(*value, input.type().tensor_type()));
        // Older versions list every initializer among the inputs.
        if (model.ir_version >= kFirstIrWithDefaults) continue;
      }
    }
    rope.Borrow(field->raw());
  }
  for (const InputValue &value : values) {
    if (std::ranges::find(inputs, value.name) == inputs.end()) RefuseValue(value);
  }
  return rope;
}

}  // namespace

proto::Tensor InitializerOf(const InputValue &value, const proto::TensorType &declared) {
  const std::string name = Escaped(value.name);
  const TypeId dtype = FromOnnxDType(declared.elem_type());
  const NumberAppender append = AppenderOf(dtype);
  if (append == nullptr) {
    throw UsageError(fmt::format("the input '{}' is no tensor of bools, integers, float32 or float64", name));
  }
  std::vector<int64_t> shape = value.shape;
  const auto &dims = declared.shape().dim();
  // A bare number also stands for a tensor that holds only it.
  if (shape.empty()) shape.assign(dims.size(), 1);
  const auto fits = [](const proto::Dimension &dim, int64_t size) {
    return !dim.has_dim_value() || dim.dim_value() < 0 || dim.dim_value() == size;
  };
  if (declared.has_shape() && !std::ranges::equal(dims, shape, fits)) {
    const auto spell = [](const proto::Dimension &dim) {
      return dim.has_dim_value() ? std::to_string(dim.dim_value()) : "?";
    };
    throw UsageError(fmt::format("the input '{}' has the shape [{}], but its value {}", name,
                                 JoinText(dims, ", ", spell), ListText(value.shape)));
  }
  proto::Tensor tensor;
  tensor.set_name(value.name);
  tensor.set_data_type(declared.elem_type());
  for (const int64_t size : shape) tensor.add_dims(size);
  std::string &bytes = *tensor.mutable_raw_data();
  for (const InputValue::Number number : value.elements) {
    if (append(number, bytes)) continue;
    throw UsageError(fmt::format("the input '{}' is {}, which cannot hold {}", name, DTypeName(dtype),
                                 std::visit([](auto x) { return fmt::format("{:#}", x); }, number)));
  }
  return tensor;
}

void RefuseValue(const InputValue &value) {
  throw UsageError(fmt::format("there is no input called '{}'; `primir check` lists them", Escaped(value.name)));
}

Rope WithValues(const formats::SharedBytes &file, std::span<const InputValue> values) {
  const ModelView model = ReadModel(file.view);
  Rope rope;
  for (FieldReader reader(file.view); const Field *field = reader.Next();) {
    if (field->number() == proto::Model::kGraphFieldNumber) {
      rope.AddMessage(field->number(), GraphWithValues(model, values));
    } else {
      rope.Borrow(field->raw());
    }
  }
  return rope;
}

}  // namespace mindspore::onnx
