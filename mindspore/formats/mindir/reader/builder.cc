#include "formats/mindir/reader/builder.h"

#include <algorithm>

#include "ops/op_def.h"
#include "utils/tensor_construct_utils.h"
#include "utils/text.h"

namespace mindspore::mindir::reader {
namespace {

/// Bools, integers and floats, in the order in which they give way to each other.
int Category(TypeId dtype) { return dtype == kNumberTypeBool ? 0 : kIntegerTypes.contains(dtype) ? 1 : 2; }

TypeId Wider(TypeId a, TypeId b) {
  if (a == b || b == kTypeUnknown) return a;
  if (a == kTypeUnknown) return b;
  if (Category(a) != Category(b)) return Category(a) > Category(b) ? a : b;
  if (DTypeBits(a) != DTypeBits(b)) return DTypeBits(a) > DTypeBits(b) ? a : b;
  if (Category(a) == 2) return kNumberTypeFloat32;
  return DTypeBits(a) == 8 ? kNumberTypeInt16 : kNumberTypeInt64;
}

}  // namespace

Node Builder::Op(std::string_view name, const AnfNodePtrList &operands, const AttrMap &attrs) const {
  const auto primitive = std::make_shared<Primitive>(std::string(name));
  primitive->SetAttrs(attrs);
  return draft_->Apply(primitive, operands, place_).at(0);
}

AnfNodePtrList Builder::Ops(std::string_view name, size_t results, const AnfNodePtrList &operands,
                            AttrMap attrs) const {
  const auto primitive = std::make_shared<Primitive>(std::string(name));
  attrs.emplace(ops::kResultCount, MakeValue(results));
  primitive->SetAttrs(attrs);
  AnfNodePtrList nodes = draft_->Apply(primitive, operands, place_);
  // A fault leaves one unknown result.
  nodes.resize(results, Node(nodes.at(0)));
  return nodes;
}

Node Builder::Opaque(std::string_view detail, const AnfNodePtrList &operands) const {
  compiler::Place place = place_;
  if (!detail.empty()) place.op += fmt::format(" {}", detail);
  // Under its bare name it might be taken for an op of ours with another meaning.
  return draft_->Apply(std::make_shared<Primitive>("mindspore." + place_.op), operands, place).at(0);
}

void Builder::Require(const Node &condition, bool expected, const std::string &message) const {
  Op("Require", {Cast(condition, kNumberTypeInt64)},
     {{"relations", MakeValue(std::vector<std::string>{expected ? "!=" : "=="})}, {"message", MakeValue(message)}});
}

Node Builder::List(const Integers &values) {
  return ConstantNode(TensorConstructUtils::CreateTensor(kNumberTypeInt64, {std::ssize(values)}, values.data()));
}

Node Builder::Index(int64_t value) { return NodeOf(*Constant(MakeValue(value))); }

Node Builder::Number(double value, TypeId dtype) const {
  const ValuePtr number = dtype == kNumberTypeFloat32 ? MakeValue(static_cast<float>(value)) : MakeValue(value);
  return Cast(NodeOf(*Constant(number)), dtype);
}

Node Builder::Cast(const Node &x, TypeId dtype) const {
  if (DType(x) == dtype || DType(x) == kTypeUnknown || dtype == kTypeUnknown) return x;
  return Op("Cast", {x, ConstantNode(TypeIdToType(dtype))});
}

Node Builder::Concat(const AnfNodePtrList &parts, int64_t axis) const {
  return Op("Concat", parts, {{"axis", MakeValue(axis)}});
}

Node Builder::Slice(const Node &x, int64_t axis, int64_t start, int64_t end) const {
  return Op("onnx.Slice", {x, List({start}), List({end}), List({axis})});
}

Node Builder::Shape(const Node &x, int64_t first, int64_t end) const {
  return Op("onnx.Shape", {x}, {{"start", MakeValue(first)}, {"end", MakeValue(end)}});
}

Node Builder::Sizes(const Term &term) const {
  if (const std::optional<Integers> known = KnownIntegers(term)) return List(*known);
  if (term.kind == Term::Kind::kTuple && term.node == nullptr) {
    AnfNodePtrList parts;
    for (const TermPtr &item : term.items) parts.push_back(Sizes(*item));
    return Concat(parts);
  }
  const Node sizes = Cast(term.node != nullptr ? term.node : NodeOf(term), kNumberTypeInt64);
  return TypeOf(sizes).has_rank() && Rank(sizes) == 1 ? sizes : Reshape(sizes, List({-1}));
}

AnfNodePtrList Builder::Promoted(const Terms &terms) const {
  TypeId of_tensors = kTypeUnknown;
  TypeId of_numbers = kTypeUnknown;
  AnfNodePtrList nodes;
  for (const TermPtr &term : terms) {
    TypeId &dtype = term->is_number() ? of_numbers : of_tensors;
    dtype = Wider(dtype, DType(nodes.emplace_back(NodeOf(*term))));
  }
  // A number decides only where it is of a higher category than the tensors.
  TypeId dtype = of_tensors == kTypeUnknown ? of_numbers : of_tensors;
  if (of_numbers != kTypeUnknown && Category(of_numbers) > Category(dtype)) {
    dtype = Category(of_numbers) == 1 ? kNumberTypeInt64 : kNumberTypeFloat32;
  }
  for (Node &node : nodes) node = Cast(node, dtype);
  return nodes;
}

int64_t Builder::Rank(const Node &x) {
  if (!TypeOf(x).has_rank()) throw Unsupported("with an operand of unknown rank");
  return std::ssize(TypeOf(x).dims());
}

int64_t Builder::FixedSize(const Node &x, int64_t axis) {
  const Dim size = TypeOf(x).dims()[Axis(x, axis)];
  if (!size.is_static()) throw Unsupported("along an axis of varying size");
  return size.value();
}

int64_t Builder::Axis(const Node &x, int64_t axis) {
  const int64_t rank = Rank(x);
  if (axis < -rank || axis >= rank) throw ValueError(fmt::format("axis {} is out of range for rank {}", axis, rank));
  return axis < 0 ? axis + rank : axis;
}

}  // namespace mindspore::mindir::reader
