#include "formats/onnx/writer/emitter.h"

#include <algorithm>

#include "abstract/containers.h"
#include "compiler/formula_constant.h"
#include "formats/onnx/writer/dtype_support.h"
#include "formats/onnx/writer/operators.h"
#include "formats/onnx/writer/rewrites.h"
#include "kernels/eager.h"
#include "ops/infer.h"
#include "ops/registry.h"
#include "utils/tensor_construct_utils.h"
#include "utils/text.h"

namespace mindspore::onnx::writer {
namespace {

using abstract::AbstractTensor;

/// Constants up to this size are compared, and converted in advance.
constexpr size_t kSmallConstant = 256;
constexpr TypeSet kHalves = {kNumberTypeFloat16, kNumberTypeBFloat16};

/// Rules count every integer as int64.
TypeId TensorDTypeFor(TypeId number) { return kIntegerTypes.contains(number) ? kNumberTypeInt64 : number; }

template <typename T>
tensor::TensorPtr ScalarTensor(TypeId dtype, const ValuePtr &number) {
  const T element = GetValue<T>(number);
  return TensorConstructUtils::CreateTensor(dtype, {}, &element);
}

/// A tensor as it is, a number as one of rank 0, and null for anything else.
tensor::TensorPtr AsTensor(const ValuePtr &value) {
  const auto *number = value->as<Scalar>();
  switch (const TypeId dtype = number != nullptr ? TensorDTypeFor(number->type_id()) : kTypeUnknown) {
    case kNumberTypeBool:
      return ScalarTensor<bool>(dtype, value);
    case kNumberTypeInt64:
      return ScalarTensor<int64_t>(dtype, value);
    case kNumberTypeFloat32:
      return ScalarTensor<float>(dtype, value);
    case kNumberTypeFloat64:
      return ScalarTensor<double>(dtype, value);
    default:
      return value->cast<tensor::TensorPtr>();
  }
}

/// The dtype that the op's first type variable stands for.
TypeId MainDType(const Emitter &emitter, const Application &application) {
  for (size_t i = 0; i < application.operands.size(); ++i) {
    const AbstractTensor *type = emitter[application.operands[i]].tensor();
    if (type != nullptr && application.PortOf(i).variable == 0) return type->dtype();
  }
  return kTypeUnknown;
}

}  // namespace

Emitter::Emitter(Model &model, symbolic::ContextPtr context, const symbolic::Facts &facts)
    : model_(model), context_(std::move(context)), facts_(facts) {
  NewValue({kNone->ToAbstract(), kNone});
}

Ref Emitter::NewValue(Item item) {
  model_.values.push_back(std::move(item));
  return {model_.values.size() - 1};
}

const AbstractTensor &Emitter::TensorTypeOf(Ref tensor) const {
  const AbstractTensor *type = (*this)[tensor].tensor();
  if (type == nullptr) throw ValueError(fmt::format("ONNX needs a tensor in the place of {}", *(*this)[tensor].type));
  return *type;
}

std::optional<Integers> Emitter::Known(Ref value) const {
  const AbstractTensor *type = (*this)[value].tensor();
  if (type == nullptr || !kIntegerTypes.contains(type->dtype())) return std::nullopt;
  if (std::ranges::find(type->dims(), Dim(0)) != type->dims().end()) return Integers();
  if (type->contents() == nullptr) return std::nullopt;
  Integers integers;
  for (const abstract::Element &element : *type->contents()) {
    if (!element.is_static()) return std::nullopt;
    integers.push_back(element.numerator.value());
  }
  return integers;
}

Ref Emitter::Constant(const ValuePtr &value) {
  if (value->isa<None>()) return kAbsent;
  if (const auto *sequence = value->as<ValueSequence>()) {
    Refs parts;
    for (const ValuePtr &part : sequence->value()) parts.push_back(Constant(part));
    return Tuple(std::move(parts));
  }
  const tensor::TensorPtr tensor = AsTensor(value);
  if (tensor == nullptr) return NewValue({value->ToAbstract(), value});
  if (tensor->Size() > kSmallConstant || tensor->data_type() == kObjectTypeString) return Weight(tensor, "constant");
  std::string key = tensor->ToString();
  key.append(static_cast<const char *>(std::as_const(*tensor).data_c()), tensor->Size());
  const auto [entry, is_new] = small_constants_.try_emplace(std::move(key));
  if (is_new) entry->second = NewValue({.type = tensor->ToAbstract(), .constant = tensor, .wish = "constant"});
  return entry->second;
}

Ref Emitter::Weight(const tensor::TensorPtr &value, const std::string &name) {
  const auto [entry, is_new] = stored_.try_emplace(value.get());
  if (is_new) entry->second = NewValue({.type = value->ToAbstract(), .constant = value, .wish = name});
  return entry->second;
}

std::optional<Ref> Emitter::KnownConstant(const AbstractBasePtr &type) {
  const auto *tensor = type->as<AbstractTensor>();
  if (tensor == nullptr || tensor->contents() == nullptr || kFloatTypes.contains(tensor->dtype()) ||
      !std::ranges::all_of(*tensor->contents(), &abstract::Element::is_static)) {
    return std::nullopt;
  }
  kernels::Array array = compiler::ArrayFor(*tensor);
  kernels::HeapMemoryManager().allocate_memory(array);
  compiler::Materialize(*tensor->contents(), &Dim::value, array);
  return Constant(array.ToTensor());
}

Ref Emitter::Tuple(Refs parts) {
  AbstractBasePtrList types;
  for (const Ref part : parts) types.push_back((*this)[part].type);
  return NewValue({.type = std::make_shared<abstract::AbstractTuple>(std::move(types)), .parts = std::move(parts)});
}

Ref Emitter::Declare(const AbstractBasePtr &type) {
  if (const auto *sequence = type->as<abstract::AbstractSequence>()) {
    Refs parts;
    for (const AbstractBasePtr &part : sequence->elements()) parts.push_back(Declare(part));
    return Tuple(std::move(parts));
  }
  if (const auto *number = type->as<abstract::AbstractScalar>(); number && number->dtype() != kObjectTypeString) {
    return NewValue({std::make_shared<AbstractTensor>(TensorDTypeFor(number->dtype()), abstract::Shape())});
  }
  if (type->isa<abstract::AbstractContainer>())
    throw ValueError(fmt::format("primir cannot write the value {}", *type));
  const auto *tensor = type->as<AbstractTensor>();
  if (tensor == nullptr) return Constant(type->BuildValue());
  if (tensor->dtype() == kTypeUnknown) throw ValueError("its dtype is unknown");
  return NewValue({type});
}

Refs Emitter::Tensors(Ref value) const {
  if ((*this)[value].tensor() != nullptr) return {value};
  Refs tensors;
  for (const Ref part : (*this)[value].parts) std::ranges::copy(Tensors(part), std::back_inserter(tensors));
  return tensors;
}

Ref Emitter::Op(std::string_view name, const Refs &operands, const AttrMap &attrs) {
  Primitive primitive{std::string(name)};
  return Apply(primitive.SetAttrs(attrs), operands, nullptr);
}

Ref Emitter::Cast(Ref value, TypeId dtype) { return Op("Cast", {value, Constant(TypeIdToType(dtype))}); }

Ref Emitter::Ints(const Integers &values) {
  return Constant(TensorConstructUtils::CreateTensor(kNumberTypeInt64, {std::ssize(values)}, values.data()));
}

Ref Emitter::Scalar(Ref value) {
  return TensorTypeOf(value).has_rank() && TensorTypeOf(value).dims().empty() ? value
                                                                              : Op("Reshape", {value, Ints({})});
}

Ref Emitter::List(Ref value) {
  return TensorTypeOf(value).dims().size() == 1 ? value : Op("Reshape", {value, Ints({-1})});
}

Ref Emitter::Add(Node node, const AbstractBasePtr &type) {
  const Ref result = Declare(type);
  node.outputs = Tensors(result);
  node.source = source;
  graph->nodes.push_back(std::move(node));
  return result;
}

Ref Emitter::Breaks(const Primitive &require, const Refs &integers) {
  const auto relations = GetValue<std::vector<std::string>>(require.GetAttr("relations"));
  const Ref zero = Constant(MakeValue(int64_t{0}));
  std::optional<Ref> all;
  for (size_t i = 0; i < integers.size(); ++i) {
    Ref fails = Op(relations[i] == ">=" ? "Less" : "Equal", {Scalar(integers[i]), zero});
    if (relations[i] == "==") fails = Op("LogicalNot", {fails});
    all = all ? Op("LogicalAnd", {*all, fails}) : fails;
  }
  return Cast(all.value_or(Constant(MakeValue(true))), kNumberTypeInt64);
}

Ref Emitter::Guarded(Ref value, Ref broken) {
  if (Known(broken) == Integers{0}) return value;
  if ((*this)[value].tensor() != nullptr) {
    // The index 1 lies outside the new axis.
    return Op("Gather", {Op("onnx.Unsqueeze", {value, Ints({0})}), broken, Constant(MakeValue(int64_t{0}))});
  }
  Refs parts = (*this)[value].parts;
  const auto first = std::ranges::find_if(parts, [this](Ref part) { return !Tensors(part).empty(); });
  if (first == parts.end()) throw ValueError("it has an assertion, but no result that could depend on it");
  *first = Guarded(*first, broken);
  return Tuple(std::move(parts));
}

Refs Emitter::Bound(const ops::OpDef &def, std::span<const Ref> operands) {
  const Application shape_of_call{&def};
  Refs bound;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Item &operand = (*this)[operands[i]];
    if (!operand.type->isa<abstract::AbstractSequence>()) {
      bound.push_back(operands[i]);
    } else if (shape_of_call.PortOf(i).arity == ops::Arity::kVariadic) {
      bound.insert(bound.end(), operand.parts.begin(), operand.parts.end());
    } else {
      Refs integers;
      for (const Ref part : operand.parts) integers.push_back(List(part));
      bound.push_back(integers.empty() ? Ints({}) : Op("Concat", integers));
    }
  }
  return bound;
}

Ref Emitter::Apply(const PrimitivePtr &primitive, std::span<const Ref> operands) {
  // An expansion takes one result of an op that gives several.
  if (primitive->name() == "TupleGetItem") {
    const std::optional<Integers> index = Known(operands[1]);
    if (index) return (*this)[operands[0]].parts.at(index->front());
  }
  return Apply(*primitive, operands, nullptr);
}

Ref Emitter::Apply(const Primitive &primitive, std::span<const Ref> operands, AbstractBasePtr type) {
  const ops::OpDef *def = ops::FindOp(primitive.name());
  if (def == nullptr) throw ValueError("primir does not know this op");
  if (const std::optional<std::string_view> reason = ReasonToRefuse(*def)) throw ValueError(std::string(*reason));
  Application application{def, primitive.attrs(), Bound(*def, operands), std::move(type)};
  if (application.type == nullptr) application.type = Inferred(application);
  if (const std::optional<Ref> constant = KnownConstant(application.type)) return *constant;

  // Expansions and the Python API convert and reshape their numbers, which a reader should find ready.
  const auto is_small_constant = [this](Ref operand) { return IsSmallConstant(operand); };
  if ((def->name == "Cast" || def->name == "Reshape") && std::ranges::all_of(application.operands, is_small_constant)) {
    const TypeSet plain = kFloatTypes | kIntegerTypes | TypeSet{kNumberTypeBool};
    if (plain.contains(TensorTypeOf(application.operands[0]).dtype()) &&
        plain.contains(application.type->as<AbstractTensor>()->dtype())) {
      std::vector<kernels::Operand> constants;
      for (const Ref operand : application.operands) constants.emplace_back((*this)[operand].constant);
      return Constant(kernels::Evaluate(def->name, constants, application.attrs)[0].ToTensor());
    }
  }
  return Write(application);
}

AbstractBasePtr Emitter::Inferred(const Application &application) const {
  AbstractBasePtrList types;
  for (const Ref operand : application.operands) types.push_back((*this)[operand].type);
  // What one piece demands must not shape the next, since the first may turn out to be dead.
  symbolic::Facts facts = facts_.Branch();
  ops::Scope scope{.facts = &facts, .context = context_};
  Primitive primitive(application.def->name);
  return ops::InferOp(ops::BoundOp(primitive.SetAttrs(application.attrs), *application.def), types, scope);
}

bool Emitter::IsSmallConstant(Ref value) const {
  const Item &item = (*this)[value];
  const auto *tensor = item.constant != nullptr ? item.constant->as<tensor::Tensor>() : nullptr;
  return tensor != nullptr ? !stored_.contains(tensor) : item.constant != nullptr;
}

Ref Emitter::AsOperator(Application application) {
  application.type = Inferred(application);
  OperatorMatch match = MatchOperator(application, *this);
  if (!match.node) throw ValueError(match.obstacle);
  return Add(std::move(*match.node), application.type);
}

Ref Emitter::Write(const Application &application) {
  const ops::OpDef &def = *application.def;
  Primitive primitive(def.name);
  const ops::BoundOp op(primitive.SetAttrs(application.attrs), def);
  Site site(op, application, *this);
  const TypeId dtype = MainDType(*this, application);
  for (const Rewrite rewrite : {dtype == kNumberTypeFloat64 ? Float64RewriteOf(def) : nullptr, RewriteOf(def)}) {
    if (const std::optional<Ref> result = rewrite != nullptr ? rewrite(site) : std::nullopt) return *result;
  }

  OperatorMatch match = MatchOperator(site.changed, *this);
  if (match.node) {
    const std::optional<TypeSet> running = RunningDTypes(match.node->op_type);
    const bool allowed = !match.excluded.contains(dtype);
    if (allowed && (!running || Runs(*running, dtype))) return Add(std::move(*match.node), application.type);
    const TypeSet usable = running.value_or(TypeSet::All()) - match.excluded;
    if (const std::optional<TypeId> exact = ExactCarrier(dtype, usable)) return Through(application, dtype, *exact);
    if (def.expand == nullptr || site.lacks_ranks()) {
      const std::optional<TypeId> same_bits = BitCarrier(match.node->op_type, dtype);
      if (same_bits) return Through(application, dtype, *same_bits);
      if (allowed) return Add(std::move(*match.node), application.type);
    }
    match.obstacle = fmt::format("{} does not take {} at this opset", match.node->op_type, DTypeName(dtype));
  }
  if (def.expand == nullptr) throw ValueError(match.obstacle);
  if (site.lacks_ranks()) throw ValueError(match.obstacle + ", and its expansion needs the ranks of the operands");
  // As when it runs, the steps of a composite function are not rounded to halves one by one.
  if (kHalves.contains(dtype) && !def.operands[0].dtypes.contains(kNumberTypeBool)) {
    return Through(application, dtype, kNumberTypeFloat32);
  }
  Refs results = def.expand(site);
  results.resize(op.result_count());
  return op.gives_tuple() ? Tuple(std::move(results)) : results[0];
}

Ref Emitter::Through(const Application &application, TypeId dtype, TypeId carrier) {
  Refs operands = application.operands;
  for (size_t i = 0; i < operands.size(); ++i) {
    const AbstractTensor *type = (*this)[operands[i]].tensor();
    const bool follows = application.PortOf(i).variable == 0 || kFloatTypes.contains(dtype);
    if (type != nullptr && type->dtype() == dtype && follows) operands[i] = Cast(operands[i], carrier);
  }
  const Ref result = Op(application.def->name, operands, application.attrs);
  const auto *several = application.type->as<abstract::AbstractTuple>();
  if (several == nullptr) return Cast(result, application.type->as<AbstractTensor>()->dtype());
  Refs parts = (*this)[result].parts;
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = Cast(parts[i], (*several)[i]->as<AbstractTensor>()->dtype());
  return Tuple(std::move(parts));
}

}  // namespace mindspore::onnx::writer
