// MindSpore's ops on Python's numbers and tuples, in which a graph with dynamic shapes computes its sizes.

#include <algorithm>
#include <array>

#include "formats/mindir/reader/op_call.h"
#include "utils/text.h"

namespace mindspore::mindir::reader {
namespace {

using Kind = Term::Kind;

TermPtr AsNumber(Node node) { return Computed(std::move(node), Kind::kNumber); }

/// A tensor of rank 1 as a tuple.
TermPtr Unpacked(OpCall &op, const Node &vector) {
  constexpr int64_t kMaxItems = 128;
  const abstract::AbstractTensor &type = TypeOf(vector);
  if (!type.has_rank() || type.dims().size() != 1 || !type.dims()[0].is_static() ||
      type.dims()[0].value() > kMaxItems) {
    return Computed(vector, Kind::kNumbers);
  }
  Terms items;
  for (int64_t i = 0; i < type.dims()[0].value(); ++i) {
    const bool is_fixed =
      type.dtype() == kNumberTypeInt64 && type.contents() != nullptr && (*type.contents())[i].is_static();
    items.push_back(is_fixed ? Constant(MakeValue((*type.contents())[i].numerator.value()))
                             : AsNumber(op.Op("Gather", {vector, OpCall::Index(i), OpCall::Index(0)})));
  }
  return std::make_shared<Term>(Term{.kind = Kind::kTuple, .node = vector, .items = std::move(items)});
}

/// A tuple of numbers or of tensors as one tensor.
Node Packed(OpCall &op, const Term &sequence) {
  if (sequence.kind != Kind::kTuple) return NodeOf(sequence);
  if (sequence.node != nullptr) return sequence.node;
  return sequence.items.empty() ? OpCall::List({}) : op.Op("Pack", op.Promoted(sequence.items));
}

bool HoldsTensors(const Term &sequence) {
  return std::ranges::any_of(sequence.items, [](const TermPtr &item) { return !item->is_number(); });
}

/// Only numbers can be in a tuple whose length is computed.
Node PackedNumbers(OpCall &op, int i) {
  if (HoldsTensors(*op.Get(i))) throw Unsupported("with a tuple of tensors of varying length");
  return Packed(op, *op.Get(i));
}

AnfNodePtrList NumberPair(OpCall &op) {
  AnfNodePtrList pair = op.Promoted({op.Get(0), op.Get(1)});
  for (Node &node : pair) node = OpCall::DType(node) == kNumberTypeBool ? op.Cast(node, kNumberTypeInt64) : node;
  return pair;
}

Result OnNumbers(OpCall &op) { return AsNumber(op.Op(op.target(), NumberPair(op))); }

Result OnNumber(OpCall &op) { return AsNumber(op.Op(op.target(), {op[0]})); }

Result OnTruths(OpCall &op) {
  AnfNodePtrList truths;
  for (const TermPtr &operand : op.operands()) truths.push_back(op.Cast(NodeOf(*operand), kNumberTypeBool));
  return AsNumber(op.Op(op.target(), truths));
}

Result Divide(OpCall &op) {
  const AnfNodePtrList pair = NumberPair(op);
  return AsNumber(op.Op("onnx.Div", {op.AsFloat(pair[0]), op.AsFloat(pair[1])}));
}

Result Is(OpCall &op) {
  const bool both_bools =
    op.Has(0) && op.Has(1) && OpCall::DType(op[0]) == kNumberTypeBool && OpCall::DType(op[1]) == kNumberTypeBool;
  if (both_bools) return AsNumber(op.Op("Equal", {op[0], op[1]}));
  if (op.Has(0) && op.Has(1)) throw Unsupported("with other operands than bools and None");
  return Constant(MakeValue(op.Has(0) == op.Has(1)));
}

size_t ItemIndex(int64_t index, size_t size) {
  const auto count = static_cast<int64_t>(size);
  if (index < -count || index >= count) {
    throw ValueError(fmt::format("the index {} is out of range for {}", index, Counted(size, "item")));
  }
  return index < 0 ? index + count : index;
}

Result GetItem(OpCall &op) {
  const TermPtr sequence = op.Get(0);
  if (sequence->kind != Kind::kTuple && sequence->kind != Kind::kNumbers) throw TypeError("it needs a tuple");
  if (sequence->kind == Kind::kTuple && KnownIntegers(*op.Get(1))) {
    return sequence->items[ItemIndex(op.Int(1), sequence->items.size())];
  }
  const Node item = op.Op("Gather", {Packed(op, *sequence), op[1], OpCall::Index(0)});
  return HoldsTensors(*sequence) ? Computed(item) : AsNumber(item);
}

Result SetItem(OpCall &op) {
  Terms items = op.Items(0);
  items[ItemIndex(op.Int(1), items.size())] = op.Get(2);
  return TupleOf(std::move(items));
}

Result Length(OpCall &op) {
  const TermPtr sequence = op.Get(0);
  return sequence->kind == Kind::kTuple ? Constant(MakeValue(sequence->items.size())) : AsNumber(op.Size(op[0], 0));
}

Result JoinTuples(OpCall &op) {
  if (op.Get(0)->kind != Kind::kTuple || op.Get(1)->kind != Kind::kTuple) {
    return Unpacked(op, op.Concat({PackedNumbers(op, 0), PackedNumbers(op, 1)}));
  }
  Terms items = op.Items(0);
  std::ranges::copy(op.Items(1), std::back_inserter(items));
  return TupleOf(std::move(items));
}

Result SliceSequence(OpCall &op) {
  return Unpacked(
    op, op.Op("onnx.Slice", {PackedNumbers(op, 0), op.SizesAt(1), op.SizesAt(2), OpCall::List({0}), op.SizesAt(3)}));
}

Result SequencesEqual(OpCall &op) {
  const Terms first = op.Items(0);
  const Terms second = op.Items(1);
  if (first.size() != second.size()) return Constant(MakeValue(false));
  Node all = NodeOf(*Constant(MakeValue(true)));
  for (size_t i = 0; i < first.size(); ++i)
    all = op.Op("LogicalAnd", {all, op.Op("Equal", op.Promoted({first[i], second[i]}))});
  return AsNumber(all);
}

Result Contains(OpCall &op) {
  Node any = NodeOf(*Constant(MakeValue(false)));
  for (const TermPtr &item : op.Items(1))
    any = op.Op("LogicalOr", {any, op.Op("Equal", op.Promoted({op.Get(0), item}))});
  return AsNumber(any);
}

Result MakeRange(OpCall &op) {
  const bool has_start = op.Has(1);
  return Unpacked(op, op.Op("onnx.Range", {has_start ? op[0] : OpCall::Index(0), op[has_start ? 1 : 0],
                                           op.Has(2) ? op[2] : OpCall::Index(1)}));
}

Result ReduceSequence(OpCall &op) { return AsNumber(op.Op(op.target(), {PackedNumbers(op, 0)})); }

Node Converted(OpCall &op, const Node &x) { return op.Cast(x, op.DTypeAt({1, "dtype"}, OpCall::DType(x))); }

Node OnlyElement(OpCall &op) { return op.Reshape(op[0], OpCall::List({})); }

constexpr auto kNumberMappings = std::to_array<Mapping>({
  {"ScalarAdd scalar_add", OnNumbers, "Add"},
  {"ScalarSub scalar_sub", OnNumbers, "Sub"},
  {"ScalarMul scalar_mul", OnNumbers, "Mul"},
  {"ScalarDiv scalar_div", Divide},
  {"ScalarFloorDiv ScalarFloordiv scalar_floordiv", OnNumbers, "FloorDiv"},
  {"ScalarMod scalar_mod", OnNumbers, "onnx.Mod"},
  {"ScalarPow scalar_pow", OnNumbers, "Pow"},
  {"ScalarMax", OnNumbers, "Maximum"},
  {"ScalarMin", OnNumbers, "Minimum"},
  {"ScalarEq scalar_eq", OnNumbers, "Equal"},
  {"ScalarLt scalar_lt", OnNumbers, "Less"},
  {"ScalarLe scalar_le", OnNumbers, "LessEqual"},
  {"ScalarGt scalar_gt", OnNumbers, "Greater"},
  {"ScalarGe scalar_ge", OnNumbers, "GreaterEqual"},
  {"ScalarUsub scalar_usub", OnNumber, "Neg"},
  {"ScalarUadd scalar_uadd", OnNumber, "Identity"},
  {"ScalarBool", OnTruths, "Identity"},
  {"BoolNot bool_not", OnTruths, "LogicalNot"},
  {"bool_and", OnTruths, "LogicalAnd"},
  {"bool_or", OnTruths, "LogicalOr"},
  {"is_", Is},

  {"Shape", [](OpCall &op) -> Result { return Unpacked(op, op.Shape(op[0])); }},
  {"TensorShape DynamicShape", [](OpCall &op) -> Result { return op.Shape(op[0]); }},
  {"Size", OnNumber, "onnx.Size"},
  {"Rank", OnNumber},
  {"DType", [](OpCall &op) -> Result { return Constant(TypeIdToType(OpCall::DType(op[0]))); }},

  {"ScalarToTensor", [](OpCall &op) -> Result { return Converted(op, op[0]); }},
  {"TupleToTensor ListToTensor", [](OpCall &op) -> Result { return Converted(op, Packed(op, *op.Get(0))); }},
  {"ScalarCast", [](OpCall &op) -> Result { return AsNumber(Converted(op, OnlyElement(op))); }},
  {"TensorToScalar", [](OpCall &op) -> Result { return AsNumber(OnlyElement(op)); }},
  {"TensorToTuple TensorToList", [](OpCall &op) -> Result { return Unpacked(op, op[0]); }},

  {"TupleGetItem RealTupleGetItem ListGetItem list_getitem tuple_getitem", GetItem, "TupleGetItem"},
  {"tuple_setitem list_setitem", SetItem},
  {"TupleToList ListToTuple mutable", [](OpCall &op) -> Result { return op.Get(0); }},
  {"sequence_len array_len", Length},
  {"SequenceAdd", JoinTuples},
  {"SequenceSlice", SliceSequence},
  {"tuple_equal list_equal", SequencesEqual},
  {"InSequence", Contains},
  {"make_range", MakeRange},
  {"shape_mul", ReduceSequence, "ReduceProd"},
  {"SequenceMax", ReduceSequence, "ReduceMax"},
  {"SequenceMin", ReduceSequence, "ReduceMin"},
  // Text and summaries have no bearing on the results.
  {"JoinedStr Print ScalarSummary TensorSummary ImageSummary HistogramSummary",
   [](OpCall & /*op*/) -> Result { return Unknown(); }},
});

}  // namespace

std::span<const Mapping> NumberMappings() { return kNumberMappings; }

}  // namespace mindspore::mindir::reader
