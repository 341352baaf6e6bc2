#include "formats/onnx/container_types.h"

#include "formats/onnx/dtypes.h"
#include "formats/onnx/importer.h"
#include "utils/text.h"

namespace mindspore::onnx {
namespace {

using abstract::AbstractMap;
using abstract::AbstractMapSequence;
using abstract::AbstractOptional;
using abstract::AbstractTensor;
using abstract::AbstractTensorSequence;

bool IsContainer(const proto::Type &type) {
  return type.has_sequence_type() || type.has_map_type() || type.has_optional_type();
}

bool IsOtherDType(int32_t declared, TypeId inferred) {
  return inferred != kTypeUnknown && FromOnnxDType(declared) != kTypeUnknown && FromOnnxDType(declared) != inferred;
}

bool IsOtherTensor(const proto::Type &declared, TypeId dtype) {
  return IsContainer(declared) || IsOtherDType(declared.tensor_type().elem_type(), dtype);
}

void StateTensor(proto::Type &stated, TypeId dtype, const AbstractTensorSequence::Axes &axes,
                 absl::FunctionRef<std::string(Dim)> spell) {
  if (!stated.has_tensor_type()) stated.Clear();
  proto::TensorType &tensor = *stated.mutable_tensor_type();
  tensor.set_elem_type(ToOnnxDType(dtype));
  if (!axes) return;
  proto::Shape &shape = *tensor.mutable_shape();
  if (shape.dim_size() != std::ssize(*axes)) shape.clear_dim();
  for (int i = 0; i < std::ssize(*axes); ++i) {
    proto::Dimension &dim = i < shape.dim_size() ? *shape.mutable_dim(i) : *shape.add_dim();
    const std::optional<Dim> &size = (*axes)[i].size;
    dim.clear_value();
    if (size) size->is_static() ? dim.set_dim_value(size->value()) : dim.set_dim_param(spell(*size));
  }
}

proto::Type &ItemOfSequence(proto::Type &stated) {
  if (!stated.has_sequence_type()) stated.Clear();
  return *stated.mutable_sequence_type()->mutable_elem_type();
}

}  // namespace

const abstract::AbstractContainer *ContainerOf(const ImportedGraph &graph, std::string_view name) {
  const auto found = graph.by_name.find(name);
  const AnfNode *node = found != graph.by_name.end() ? graph.values[found->second].node.get() : nullptr;
  return node != nullptr && node->abstract() != nullptr ? node->abstract()->as<abstract::AbstractContainer>() : nullptr;
}

const proto::Type &WithoutOptional(const proto::Type &type) {
  return type.has_optional_type() ? type.optional_type().elem_type() : type;
}

const proto::TensorType &InnerTensor(const proto::Type &type) {
  if (type.has_tensor_type() || !IsContainer(type)) return type.tensor_type();
  if (type.has_sequence_type()) return InnerTensor(type.sequence_type().elem_type());
  return InnerTensor(type.has_map_type() ? type.map_type().value_type() : type.optional_type().elem_type());
}

std::string KindText(const proto::Type &type) {
  if (type.has_sequence_type()) return fmt::format("sequence({})", KindText(type.sequence_type().elem_type()));
  if (type.has_optional_type()) return fmt::format("optional({})", KindText(type.optional_type().elem_type()));
  if (!type.has_map_type()) return std::string(DTypeName(FromOnnxDType(type.tensor_type().elem_type())));
  return fmt::format("map({} to {})", DTypeName(FromOnnxDType(type.map_type().key_type())),
                     KindText(type.map_type().value_type()));
}

bool IsOtherKind(const proto::Type &declared, const abstract::AbstractBase &inferred) {
  // Exporters declare a value that is optional on only some paths either way.
  const proto::Type &plain = WithoutOptional(declared);
  if (const auto *tensor = inferred.as<AbstractTensor>()) {
    return tensor->dtype() != kTypeUnknown && IsOtherTensor(plain, tensor->dtype());
  }
  if (const auto *optional = inferred.as<AbstractOptional>()) return IsOtherKind(plain, *optional->element());
  if (!IsContainer(plain)) return plain.tensor_type().elem_type() != 0;
  if (const auto *map = inferred.as<AbstractMap>()) {
    return !plain.has_map_type() || IsOtherDType(plain.map_type().key_type(), map->key()) ||
           IsOtherTensor(plain.map_type().value_type(), map->dtype());
  }
  if (!plain.has_sequence_type()) return true;
  const proto::Type &item = plain.sequence_type().elem_type();
  if (const auto *maps = inferred.as<AbstractMapSequence>()) return IsOtherKind(item, maps->map());
  return IsOtherTensor(item, inferred.as<AbstractTensorSequence>()->dtype());
}

void StateType(proto::Type &stated, const abstract::AbstractBase &type, absl::FunctionRef<std::string(Dim)> spell) {
  if (const auto *optional = type.as<AbstractOptional>()) {
    // A declaration that is no optional stays so, since the nodes that use the value rely on it.
    if (stated.has_tensor_type() || stated.has_sequence_type()) return StateType(stated, *optional->element(), spell);
    if (!stated.has_optional_type()) stated.Clear();
    StateType(*stated.mutable_optional_type()->mutable_elem_type(), *optional->element(), spell);
  } else if (stated.has_optional_type()) {
    StateType(*stated.mutable_optional_type()->mutable_elem_type(), type, spell);
  } else if (const auto *tensor = type.as<AbstractTensor>()) {
    StateTensor(stated, tensor->dtype(), AbstractTensorSequence::AxesLike(*tensor), spell);
  } else if (const auto *sequence = type.as<AbstractTensorSequence>()) {
    StateTensor(ItemOfSequence(stated), sequence->dtype(), sequence->axes(), spell);
  } else if (const auto *maps = type.as<AbstractMapSequence>()) {
    StateType(ItemOfSequence(stated), maps->map(), spell);
  } else if (const auto *map = type.as<AbstractMap>()) {
    if (!stated.has_map_type()) stated.Clear();
    stated.mutable_map_type()->set_key_type(ToOnnxDType(map->key()));
    StateTensor(*stated.mutable_map_type()->mutable_value_type(), map->dtype(), std::nullopt, spell);
  }
}

}  // namespace mindspore::onnx
