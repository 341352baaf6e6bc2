#include "formats/mindir/lowering/builder.h"

#include <numeric>

#include "compiler/formula_constant.h"
#include "kernels/eager.h"
#include "ops/expansion.h"
#include "ops/infer.h"
#include "ops/primitive_c.h"
#include "ops/registry.h"
#include "utils/tensor_construct_utils.h"
#include "utils/text.h"

namespace mindspore::mindir::lowering {
namespace {

using abstract::AbstractTensor;

/// A larger result is left to MindSpore, since it would swell the file.
constexpr int64_t kMaxFoldedElements = 1 << 14;
/// Several of MindSpore's kernels on the CPU take no more axes.
constexpr size_t kMaxRank = 8;
/// MindSpore has few kernels on the CPU for any other.
constexpr TypeSet kRunnableTypes =
  kSignedTypes | TypeSet{kNumberTypeBool, kNumberTypeUInt8, kNumberTypeFloat16, kNumberTypeFloat32, kNumberTypeFloat64};

const Rules &AllRules() {
  static const Rules kRules = [] {
    Rules all;
    for (const auto add : {AddArithmeticRules, AddElementwiseRules, AddIndexRules, AddLayerRules, AddMovementRules,
                           AddRecurrentRules, AddReductionRules, AddResizeRules, AddWindowRules}) {
      add(all);
    }
    return all;
  }();
  return kRules;
}

/// Whether the op's rule has no steps whose results would round or overflow in float16.
bool KeepsHalves(std::string_view op) {
  static const Rules kMoving = [] {
    Rules moving;
    AddIndexRules(moving);
    AddMovementRules(moving);
    for (const char *name : {"UnsortedSegmentSum", "onnx.Range", "onnx.ScatterElements", "onnx.ScatterND"})
      moving.erase(name);
    return moving;
  }();
  return kMoving.contains(op) || op == "Cast" || op == "onnx.CastLike" || op == "Where";
}

bool IsHalf(const Val &x) {
  const auto *tensor = x.type()->as<AbstractTensor>();
  return tensor != nullptr && tensor->dtype() == kNumberTypeFloat16;
}

const AbstractTensor &Ranked(const AbstractBasePtr &type) {
  const auto *tensor = type->as<AbstractTensor>();
  if (tensor == nullptr) throw Unsupported(fmt::format("MindSpore needs a tensor in place of {}", *type));
  if (!tensor->has_rank() || tensor->dtype() == kTypeUnknown) throw Unsupported("a rank or a dtype is not known");
  return *tensor;
}

void RequireRunnable(const AbstractBasePtr &type) {
  const auto *tensor = type->as<AbstractTensor>();
  if (tensor == nullptr) return;
  if (tensor->dims().size() > kMaxRank)
    throw Unsupported(fmt::format("MindSpore computes with {} axes at most", kMaxRank));
  if (kRunnableTypes.contains(Ranked(type).dtype())) return;
  throw Unsupported(fmt::format("MindSpore does not compute with {} on the CPU", DTypeName(tensor->dtype())));
}

ops::PrimitiveC OurOp(std::string_view name, Settings settings) {
  ops::PrimitiveC primitive(name);
  for (const Setting &setting : settings) primitive.set_attr(setting.name, setting.value);
  return primitive;
}

Val Computed(const Primitive &primitive, const Vals &operands, const AbstractBasePtr &type) {
  const auto *result = type->as<AbstractTensor>();
  if (result == nullptr || result->shape()->IsDynamic() || Product(result->dims()).value() > kMaxFoldedElements) {
    return {};
  }
  if (!std::ranges::all_of(operands, [](const Val &operand) { return operand.node()->is_value_node(); })) return {};
  try {
    std::vector<kernels::Operand> values;
    for (const Val &operand : operands) values.emplace_back(GetValueNode(operand.node()));
    return Constant(kernels::Evaluate(primitive, values)[0].ToTensor());
  } catch (const Error &) {
    return {};  // The node may lie in a branch that never runs.
  }
}

class ExpansionBuilder final : public ops::Builder {
 public:
  explicit ExpansionBuilder(lowering::Builder &builder) : builder_(builder) {}

  ops::Ref Add(Val value) {
    values_.push_back(std::move(value));
    return {values_.size() - 1};
  }
  const Val &operator[](ops::Ref value) const { return values_[value.id]; }

  ops::Ref Constant(const ValuePtr &value) override {
    constants_[values_.size()] = value;
    return Add(lowering::Constant(value));
  }
  ops::Ref Apply(const PrimitivePtr &primitive, std::span<const ops::Ref> operands) override {
    if (primitive->name() == "TupleGetItem") {
      return Add(builder_.Item((*this)[operands[0]], GetValue<int64_t>(constants_.at(operands[1].id))));
    }
    Vals values;
    for (const ops::Ref operand : operands) values.push_back((*this)[operand]);
    return Add(builder_.Lower(*primitive, std::move(values)));
  }

 private:
  lowering::Builder &builder_;
  Vals values_;
  absl::flat_hash_map<size_t, ValuePtr> constants_;
};

}  // namespace

const AbstractTensor &Val::tensor() const { return Ranked(type()); }

int64_t Val::size(int64_t axis) const {
  const Dim size = dims()[axis];
  if (!size.is_static()) throw Unsupported(fmt::format("MindSpore needs a number in place of the size {}", size));
  return size.value();
}

bool Val::holds_sizes() const {
  constexpr int64_t kExactInFloat64 = int64_t{1} << 52;
  const abstract::Contents *known = tensor().contents();
  return known != nullptr && std::ranges::all_of(*known, [](const abstract::Element &element) {
           const Dim value = element.numerator;
           return !value.depends_on_data() &&
                  (!value.is_static() || (value.value() < kExactInFloat64 && value.value() > -kExactInFloat64));
         });
}

std::optional<std::vector<double>> Val::reals() const {
  const auto value = GetValueNode<tensor::TensorPtr>(node_);
  return value != nullptr ? std::optional(kernels::Array::FromTensor(value).ToVector<double>()) : std::nullopt;
}

std::optional<Ints> Val::ints() const {
  const auto value = GetValueNode<tensor::TensorPtr>(node_);
  return value != nullptr ? std::optional(kernels::Array::FromTensor(value).ToVector<int64_t>()) : std::nullopt;
}

Ints Val::ConstantInts(std::string_view what) const {
  std::optional<Ints> values = ints();
  if (!values) throw Unsupported(fmt::format("MindSpore needs a constant for {}", what));
  return std::move(*values);
}

Setting::Setting(const char *key, bool flag) : name(key), value(MakeValue(flag)) {}
Setting::Setting(const char *key, int64_t number) : name(key), value(MakeValue(number)) {}
Setting::Setting(const char *key, float number) : name(key), value(MakeValue(number)) {}
Setting::Setting(const char *key, const char *text) : name(key), value(MakeValue(text)) {}
Setting::Setting(const char *key, const Ints &numbers) : name(key), value(MakeValue(numbers)) {}

const AbstractTensor &Call::Result(size_t i) const {
  const auto *items = type->as<abstract::AbstractSequence>();
  return Ranked(items != nullptr ? (*items)[i] : type);
}

Val Constant(const ValuePtr &value) {
  const AnfNodePtr node = NewValueNode(value);
  node->set_abstract(value->ToAbstract());
  return node;
}

Val List(const Ints &values) {
  return Constant(TensorConstructUtils::CreateTensor(kNumberTypeInt64, {std::ssize(values)}, values.data()));
}

Val Number(double value, TypeId dtype) {
  const tensor::TensorPtr exact = TensorConstructUtils::CreateTensor(kNumberTypeFloat64, {}, &value);
  return Constant(kernels::Evaluate("Cast", {exact, TypeIdToType(dtype)})[0].ToTensor());
}

Val Integer(int64_t value) { return Constant(TensorConstructUtils::CreateTensor(kNumberTypeInt64, {}, &value)); }

Val Plain(int64_t value) { return Constant(MakeValue(value)); }

Ints Iota(int64_t first, int64_t end) {
  Ints values(std::max<int64_t>(end - first, 0));
  std::iota(values.begin(), values.end(), first);
  return values;
}

AbstractBasePtr TensorOf(TypeId dtype, DimSpan dims) {
  return std::make_shared<AbstractTensor>(dtype, abstract::Shape(DimVector(dims.begin(), dims.end())));
}

AbstractBasePtr TupleOf(AbstractBasePtrList items) {
  return std::make_shared<abstract::AbstractTuple>(std::move(items));
}

Val KnownValue(const AbstractBasePtr &type) {
  const auto *tensor = type->as<AbstractTensor>();
  if (tensor == nullptr) {
    const bool is_setting = type->isa<abstract::AbstractScalar>() || type->isa<abstract::AbstractNone>() ||
                            type->isa<abstract::AbstractType>();
    return is_setting && type->BuildValue() != kValueAny ? Constant(type->BuildValue()) : Val();
  }
  if (tensor->contents() == nullptr || !std::ranges::all_of(*tensor->contents(), &abstract::Element::is_static)) {
    return {};
  }
  if (tensor->value() != nullptr) return Constant(tensor->value());
  if (!compiler::HasFormulaContents(*tensor)) return {};
  const ShapeVector shape = tensor->shape()->shape();
  const kernels::Array array = kernels::Array::Empty(tensor->dtype(), {shape.begin(), shape.end()});
  compiler::Materialize(*tensor->contents(), &Dim::value, array);
  return Constant(array.ToTensor());
}

AbstractBasePtr Builder::Infer(const ops::BoundOp &op, const Vals &operands) {
  AbstractBasePtrList types;
  for (const Val &operand : operands) types.push_back(operand.type());
  symbolic::Facts facts = shared_.facts.Branch();
  ops::Scope scope{.facts = &facts, .context = shared_.context};
  return ops::InferOp(op, types, scope);
}

Vals Builder::Normalized(const ops::OpDef &def, Vals operands) {
  if (!operands.empty() && operands.size() == def.operands.size() &&
      def.operands.back().arity == ops::Arity::kVariadic && operands.back().type()->isa<abstract::AbstractSequence>()) {
    const Vals items = Items(operands.back());
    operands.pop_back();
    operands.insert(operands.end(), items.begin(), items.end());
  }
  for (size_t i = 0; i < std::min(operands.size(), def.operands.size()); ++i) {
    if (def.operands[i].kind == ops::Port::Kind::kAny) continue;
    const ValuePtr value = operands[i].type()->BuildValue();
    if (value->isa<ValueSequence>()) operands[i] = List(GetValue<Ints>(value));
    if (value->isa<BoolImm>()) operands[i] = Number(GetValue<bool>(value) ? 1 : 0, kNumberTypeBool);
    if (value->isa<Int32Imm>() || value->isa<Int64Imm>()) operands[i] = Integer(GetValue<int64_t>(value));
    if (value->isa<FP32Imm>() || value->isa<FP64Imm>()) {
      operands[i] = Number(GetValue<double>(value), value->as<Scalar>()->type_id());
    }
  }
  return operands;
}

Val Builder::Lower(const Primitive &primitive, Vals operands, AbstractBasePtr type) {
  const ops::OpDef *def = ops::FindOp(primitive.name());
  if (def == nullptr) throw Unsupported("primir does not know this op");
  const ops::BoundOp op(primitive, *def);
  if (type == nullptr) type = Infer(op, operands);
  if (Val known = KnownValue(type)) return known;
  if (Val computed = def->impure ? Val() : Computed(primitive, operands, type)) return computed;

  const Call call{op, Normalized(*def, std::move(operands)), type};
  RequireRunnable(type);
  for (const Val &operand : call.operands) RequireRunnable(operand.type());
  const auto rule = AllRules().find(def->name);
  Val result;
  if (rule != AllRules().end()) {
    const bool widens = !KeepsHalves(def->name) && std::ranges::any_of(call.operands, IsHalf);
    result = widens ? InFloat32(primitive, call) : rule->second(*this, call);
  }
  if (!result && def->expand == nullptr) throw Unsupported("MindSpore has no such op, and it has no expansion");
  if (!result) result = Expanded(op, call.operands, type);
  // The op's own rule often knows more than those of its parts.
  if (result.node()->is_cnode() && result.node() == graph_->order_list().back()) result.node()->set_abstract(type);
  return result;
}

Val Builder::InFloat32(const Primitive &primitive, const Call &call) {
  Vals operands;
  for (const Val &operand : call.operands)
    operands.push_back(IsHalf(operand) ? Cast(operand, kNumberTypeFloat32) : operand);
  const Val wide = Lower(primitive, std::move(operands));
  if (!call.op.gives_tuple()) return Cast(wide, call.Result().dtype());
  Vals results = Items(wide);
  for (size_t i = 0; i < results.size(); ++i) results[i] = Cast(results[i], call.Result(i).dtype());
  return MakeTuple(results);
}

Val Builder::Expanded(const ops::BoundOp &op, const Vals &operands, const AbstractBasePtr &type) {
  ExpansionBuilder builder(*this);
  const Call call{op, operands, type};
  std::vector<ops::Expansion::Input> inputs(operands.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!call.Has(i)) continue;
    // Halves are converted around the whole expansion, as when primir runs it.
    const Val operand = call[i].dtype() == kNumberTypeFloat16 ? Cast(call[i], kNumberTypeFloat32) : call[i];
    inputs[i] = {builder.Add(operand), operand.dtype(), operand.dims().size()};
  }
  ops::Expansion expansion(op, std::move(inputs), builder);
  const std::vector<ops::Ref> expanded = op.def().expand(expansion);
  Vals results;
  for (size_t i = 0; i < op.result_count(); ++i) results.push_back(Cast(builder[expanded[i]], call.Result(i).dtype()));
  return op.gives_tuple() ? MakeTuple(results) : results[0];
}

Val Builder::Op(std::string_view name, const Vals &operands, Settings settings) {
  return Lower(OurOp(name, settings), operands);
}

AbstractBasePtr Builder::TypeOf(std::string_view name, const Vals &operands, Settings settings) {
  const ops::PrimitiveC primitive = OurOp(name, settings);
  return Infer(ops::BoundOp(primitive, primitive.def()), operands);
}

Val Builder::Emit(std::string_view name, const Vals &operands, AbstractBasePtr type, Settings settings) {
  const auto primitive = std::make_shared<Primitive>(std::string(name));
  for (const Setting &setting : settings) primitive->set_attr(setting.name, setting.value);
  return Invoke(AnfNodePtr(NewValueNode(primitive)), operands, std::move(type));
}

Val Builder::Invoke(const Val &callee, const Vals &operands, AbstractBasePtr type) {
  AnfNodePtrList inputs = {callee.node()};
  for (const Val &operand : operands) inputs.push_back(operand.node());
  const AnfNodePtr node = graph_->NewCNode(std::move(inputs));
  node->set_abstract(std::move(type));
  if (origin_ != nullptr) node->set_fullname_with_scope(origin_->fullname_with_scope());
  return node;
}

Val Builder::MakeTuple(const Vals &items) {
  AbstractBasePtrList types;
  for (const Val &item : items) types.push_back(item.type());
  return Emit("MakeTuple", items, TupleOf(std::move(types)));
}

Val Builder::Item(const Val &tuple, int64_t index) {
  const auto *items = tuple.type()->as<abstract::AbstractSequence>();
  if (items == nullptr) return Emit("TupleGetItem", {tuple, Plain(index)}, AbstractTensor::Unknown());
  if (index < 0) index += std::ssize(items->elements());
  if (IsPrimitiveCNode(tuple.node(), prim::kPrimMakeTuple)) return tuple.node()->as<CNode>()->input(index + 1);
  if (const auto values = GetValueNode<ValueSequencePtr>(tuple.node())) return Constant((*values)[index]);
  return Emit("TupleGetItem", {tuple, Plain(index)}, (*items)[index]);
}

Vals Builder::Items(const Val &tuple) {
  Vals items(tuple.type()->as<abstract::AbstractSequence>()->size());
  for (int64_t i = 0; Val & item : items) item = Item(tuple, i++);
  return items;
}

Val Builder::AsTuple(const Val &list) {
  if (const std::optional<Ints> values = list.ints()) return Constant(MakeValue(*values));
  const Val flat = Cast(list.rank() == 1 ? list : Reshape(list, {List({-1})}), kNumberTypeInt64);
  const AbstractBasePtr integer = std::make_shared<abstract::AbstractScalar>(kInt64);
  Val tuple = Emit("TensorToTuple", {flat}, TupleOf(AbstractBasePtrList(flat.size(0), integer)));
  const abstract::Contents *known = flat.tensor().contents();
  if (known == nullptr || std::ranges::none_of(*known, &abstract::Element::is_static)) return tuple;
  // MindSpore would not see which of the entries are numbers.
  Vals items;
  for (const abstract::Element &element : *known) {
    items.push_back(element.is_static() ? Plain(element.numerator.value()) : Item(tuple, std::ssize(items)));
  }
  return MakeTuple(items);
}

Val Builder::AsPlain(const Val &number) {
  const std::optional<Ints> values = kIntegerTypes.contains(number.dtype()) ? number.ints() : std::nullopt;
  return values ? Plain(values->at(0)) : Item(AsTuple(number), 0);
}

Val Builder::IfEmpty(const Val &x, int64_t axis, double neutral, const Val &result) {
  const Val has_terms = Op("Greater", {AsScalar(Size(x, axis)), Integer(0)});
  return has_terms.ints() == Ints{1} ? result : Where(has_terms, result, Number(neutral, result.dtype()));
}

Val Builder::ShapeOf(const Val &x) {
  if (const auto found = shapes_.find(x.node().get()); found != shapes_.end()) return found->second;
  return shapes_[x.node().get()] = Emit("TensorShape", {x}, TypeOf("onnx.Shape", {x}));
}

Val Builder::Cast(const Val &x, TypeId dtype) {
  return x.dtype() == dtype ? x : Op("Cast", {x, Constant(TypeIdToType(dtype))});
}

Val Builder::Sizes(const Val &x, int64_t first, int64_t end) {
  return Op("onnx.Shape", {x}, {{"start", first}, {"end", end}});
}

Val Builder::Join(const Vals &parts, int64_t axis) { return Op("Concat", parts, {{"axis", axis}}); }

Val Builder::Reshape(const Val &x, const Vals &sizes) { return Op("Reshape", {x, Join(sizes)}); }

Val Builder::Unsqueeze(const Val &x, const Ints &axes) {
  return axes.empty() ? x : Op("onnx.Unsqueeze", {x, List(axes)});
}

Val Builder::Squeeze(const Val &x, const Ints &axes) { return axes.empty() ? x : Op("onnx.Squeeze", {x, List(axes)}); }

Val Builder::Transpose(const Val &x, const Ints &perm) { return Op("Transpose", {x, List(perm)}); }

Val Builder::Take(const Val &x, const Val &indices, int64_t axis) { return Op("Gather", {x, indices, Integer(axis)}); }

Val Builder::Slice(const Val &x, int64_t axis, const Val &start, const Val &end, int64_t step) {
  return Op("onnx.Slice", {x, start, end, List({axis}), List({step})});
}

Val Builder::Positions(const Val &count, int64_t axis, int64_t rank) {
  Ints others = Iota(0, rank);
  std::erase(others, axis);
  return Unsqueeze(Op("onnx.Range", {Integer(0), AsScalar(count), Integer(1)}), others);
}

}  // namespace mindspore::mindir::lowering
