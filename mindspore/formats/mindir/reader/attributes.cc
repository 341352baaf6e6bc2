#include "formats/mindir/reader/attributes.h"

#include <algorithm>

#include "formats/mindir/dtypes.h"

namespace mindspore::mindir::reader {
namespace {

using Attribute = proto::Attribute;
using TypeKind = RecordedType::Kind;

/// Item `i` of the repeated fields, or else the single one.
ValuePtr ReadScalar(const Attribute &attribute, int i) {
  const auto pick = [i](const auto &many, const auto &one) { return i < many.size() ? many[i] : one; };
  const int64_t integer = pick(attribute.ints(), attribute.i());
  switch (attribute.type()) {
    case Attribute::FLOAT:
      return MakeValue(pick(attribute.floats(), attribute.f()));
    case Attribute::DOUBLE:
      return MakeValue(pick(attribute.doubles(), attribute.d()));
    case Attribute::STRING:
      return MakeValue(pick(attribute.strings(), attribute.s()));
    case Attribute::BOOL:
      return MakeValue(integer != 0);
    default:
      return kIntegerTypes.contains(FromMindirDType(attribute.type())) ? MakeValue(integer) : kNone;
  }
}

/// Reads the oldest dialect's structure, such as `Tuple[a,List[b,c,],],`, up to the bracket that ends the items.
template <typename Item, typename Leaf, typename Group>
std::vector<Item> ReadNested(std::string_view &text, const Leaf &leaf, const Group &group, int depth = 0) {
  constexpr int kMaxDepth = 32;
  std::vector<Item> items;
  while (!text.empty() && depth < kMaxDepth) {
    const size_t end = text.find_first_of("[],");
    const std::string_view word = text.substr(0, end);
    const char mark = end != std::string_view::npos ? text[end] : ',';
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (mark == '[') {
      items.push_back(group(ReadNested<Item>(text, leaf, group, depth + 1)));
    } else if (!word.empty()) {
      items.push_back(leaf(word));
    }
    if (mark == ']') break;
  }
  return items;
}

ValuePtr MakeTuple(ValuePtrList items) { return std::make_shared<ValueTuple>(std::move(items)); }

RecordedType TensorType(const proto::Tensor &tensor) {
  RecordedType type{.kind = TypeKind::kTensor, .dtype = FromMindirDType(tensor.data_type())};
  if (tensor.dims_size() != 1 || tensor.dims(0) != -2) type.dims.emplace(tensor.dims().begin(), tensor.dims().end());
  return type;
}

RecordedType TupleType(std::vector<RecordedType> items) {
  return {.kind = TypeKind::kTuple, .items = std::move(items)};
}

RecordedType ReadOldType(const Attribute &attribute) {
  std::string_view text = UserName(attribute.ref_attr_name());
  std::map<std::string_view, const proto::Tensor *> named;
  for (const proto::Tensor &tensor : attribute.tensors()) named.emplace(tensor.name(), &tensor);
  const auto leaf = [&](std::string_view name) {
    if (name.ends_with("MonadType")) return RecordedType{.kind = TypeKind::kNoData};
    return named.contains(name) ? TensorType(*named.at(name)) : RecordedType();
  };
  const std::vector<RecordedType> types = ReadNested<RecordedType>(text, leaf, TupleType);
  return types.size() == 1 ? types[0] : RecordedType();
}

RecordedType ReadType(const Attribute &attribute) {
  if (attribute.has_ref_attr_name()) return ReadOldType(attribute);
  switch (attribute.type()) {
    case Attribute::TENSORS:
      return attribute.tensors_size() == 1 ? TensorType(attribute.tensors(0)) : RecordedType();
    case Attribute::SCALAR:
      if (attribute.tensors_size() != 1) return {};
      return {
        .kind = TypeKind::kNumber, .dtype = FromMindirDType(attribute.tensors(0).data_type()), .dims = ShapeVector()};
    case Attribute::TUPLE:
    case Attribute::LIST: {
      if (attribute.seq_info().is_dyn_len()) return {};
      std::vector<RecordedType> items;
      std::ranges::transform(attribute.values(), std::back_inserter(items), ReadType);
      return TupleType(std::move(items));
    }
    case Attribute::UMONAD:
    case Attribute::IOMONAD:
    case Attribute::NONE:
      return {.kind = TypeKind::kNoData};
    default:
      return {};
  }
}

}  // namespace

ValuePtr ReadValue(const Attribute &attribute, const ModelFile &file) {
  const std::string &structure = attribute.ref_attr_name();
  if (structure.starts_with("Monad:")) return structure.ends_with("UMonad") ? kUMonad : kIOMonad;
  if (structure.starts_with("scalar:") && structure.find('[') != std::string::npos) {
    std::string_view text = UserName(structure);
    int count = 0;
    const auto leaf = [&](std::string_view /*name*/) { return ReadScalar(attribute, count++); };
    return ReadNested<ValuePtr>(text, leaf, MakeTuple).at(0);
  }
  if (attribute.has_t() || !attribute.tensors().empty()) {
    const proto::Tensor &tensor = attribute.has_t() ? attribute.t() : attribute.tensors(0);
    if (HasData(tensor) || !tensor.dims().empty()) return file.ReadTensor(tensor);
    return TypeIdToType(FromMindirDType(tensor.data_type()));
  }
  if (attribute.type() == Attribute::UMONAD) return kUMonad;
  if (attribute.type() == Attribute::IOMONAD) return kIOMonad;
  if (attribute.type() != Attribute::TUPLE && attribute.type() != Attribute::LIST) return ReadScalar(attribute, 0);
  ValuePtrList items;
  for (const Attribute &item : attribute.values()) items.push_back(ReadValue(item, file));
  return MakeTuple(std::move(items));
}

bool IsResultType(const Attribute &attribute) {
  return attribute.has_ref_attr_name() ? attribute.ref_attr_name().starts_with("shape:") : attribute.name() == "shape";
}

RecordedType TypeOfResult(const proto::Node &node) {
  const auto found = std::find_if(node.attribute().begin(), node.attribute().end(), IsResultType);
  return found != node.attribute().end() ? ReadType(*found) : RecordedType();
}

RecordedType TypeOfInput(const proto::ValueInfo &input) {
  return input.tensor_size() == 1 ? TensorType(input.tensor(0)) : ReadType(input.attr_info());
}

}  // namespace mindspore::mindir::reader
