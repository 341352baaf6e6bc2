#include "formats/onnx/operator_mapper.h"

#include <algorithm>

#include "formats/onnx/container_types.h"
#include "formats/onnx/dtypes.h"
#include "formats/onnx/operator_tables.h"
#include "kernels/strings.h"
#include "ops/primitive_c.h"
#include "ops/refused_dtypes.h"
#include "ops/registry.h"
#include "utils/tensor_construct_utils.h"
#include "utils/text.h"

namespace mindspore::onnx {
namespace {

using Attribute = proto::Attribute;

/// Longer signatures hold weights, which comparing would read.
constexpr size_t kMaxSharedSignature = 512;
/// From here on an operator without a form did not exist yet. Before, it may have had one that is not supported.
constexpr int64_t kOldestCompleteOpset = 7;

Attribute::Kind KindOf(Encoding encoding) {
  switch (encoding) {
    case Encoding::kFloat:
      return Attribute::FLOAT;
    case Encoding::kString:
      return Attribute::STRING;
    case Encoding::kInts:
      return Attribute::INTS;
    case Encoding::kFloats:
      return Attribute::FLOATS;
    case Encoding::kStrings:
      return Attribute::STRINGS;
    case Encoding::kTensor:
      return Attribute::TENSOR;
    case Encoding::kType:
      return Attribute::TYPE_PROTO;
    default:
      return Attribute::INT;
  }
}

void CheckKind(const AttributeView &attribute, Attribute::Kind expected) {
  if (attribute.kind == expected) return;
  throw ValueError(fmt::format("the attribute {} must be of type {}, but is of type {}", Escaped(attribute.name),
                               Attribute::Kind_Name(expected), Attribute::Kind_Name(attribute.kind)));
}

void CheckCount(size_t count, OperatorForm::Count allowed, std::string_view what) {
  if (count < allowed.least) {
    throw ValueError(fmt::format("an {} is missing: it has {}, but needs {}", what, count, allowed.least));
  }
  if (count > allowed.most)
    throw ValueError(fmt::format("it has {}, but takes at most {}", Counted(count, what), allowed.most));
}

/// The count without the empty names at the end, which stand for what is left out.
size_t CountNamed(const NodeView::List &names) {
  return names.rend() - std::find_if(names.rbegin(), names.rend(), [](std::string_view name) { return !name.empty(); });
}

void CheckAlternatives(const NodeView &node, const OperatorForm &form) {
  const std::string_view attribute = form.instead_of_last_input;
  if (attribute.empty() || CountNamed(node.inputs) == form.inputs.most) return;
  const auto is_it = [attribute](std::string_view bytes) { return ReadAttribute(bytes).name == attribute; };
  if (std::ranges::none_of(node.attributes, is_it)) {
    throw ValueError(
      fmt::format("it needs either {} or the attribute {}", Counted(form.inputs.most, "input"), attribute));
  }
}

template <typename T>
ValuePtr TensorOf(const std::vector<T> &values, bool scalar) {
  const TypeId dtype = std::same_as<T, float> ? kNumberTypeFloat32 : kNumberTypeInt64;
  return TensorConstructUtils::CreateTensor(dtype, scalar ? ShapeVector() : ShapeVector{std::ssize(values)},
                                            values.data());
}

/// An attribute of a plain type as it is; null for the others.
ValuePtr PlainValue(const AttributeView &attribute) {
  switch (attribute.kind) {
    case Attribute::INT:
      return MakeValue(attribute.integer);
    case Attribute::FLOAT:
      return MakeValue(attribute.real);
    case Attribute::STRING:
      return MakeValue(attribute.bytes);
    case Attribute::INTS:
      return MakeValue(attribute.integers);
    case Attribute::FLOATS:
      return MakeValue(attribute.reals);
    case Attribute::STRINGS:
      return MakeValue(attribute.strings);
    default:
      return nullptr;
  }
}

/// An attribute of a plain type as a tensor of rank 0 or 1.
ValuePtr PlainTensor(const AttributeView &attribute) {
  switch (attribute.kind) {
    case Attribute::INT:
      return TensorOf(std::vector{attribute.integer}, true);
    case Attribute::FLOAT:
      return TensorOf(std::vector{attribute.real}, true);
    case Attribute::INTS:
      return TensorOf(attribute.integers, false);
    case Attribute::FLOATS:
      return TensorOf(attribute.reals, false);
    case Attribute::STRINGS:
      return kernels::StringTensor({std::ssize(attribute.strings)}, [strings = attribute.strings] { return strings; });
    default:
      return kernels::StringTensor({}, [text = std::string(attribute.bytes)] { return std::vector{text}; });
  }
}

Encoding EncodingOf(ops::AttrDef::Kind kind) {
  using enum Encoding;
  constexpr std::array kByKind = {kBool, kInt, kFloat, kString, kInts, kFloats, kStrings, kTensor, kInts};
  return kByKind.at(static_cast<size_t>(kind));
}

OperatorForm::Count CountOf(const std::vector<ops::Port> &ports) {
  const size_t required = std::ranges::count(ports, ops::Arity::kOne, &ops::Port::arity);
  return {required, ports.back().arity == ops::Arity::kVariadic ? SIZE_MAX : ports.size()};
}

std::string WrittenName(const NodeView &node) {
  return node.in_default_domain() ? std::string(node.op_type) : fmt::format("{}.{}", node.domain, node.op_type);
}

/// The node as an application of `primitive`, which learns its name and how many results to give.
MappedOperator Applying(const ops::PrimitiveCPtr &primitive, const NodeView &node, OperatorForm::Count allowed) {
  primitive->set_written_name(WrittenName(node));
  const std::vector<ops::Port> &results = primitive->def().results;
  const bool variadic = results.back().arity == ops::Arity::kVariadic;
  const size_t outputs = variadic ? node.outputs.size() : CountNamed(node.outputs);
  CheckCount(outputs, allowed, "output");
  if (results.back().arity != ops::Arity::kOne) {
    primitive->set_attr(std::string(ops::kResultCount), MakeValue(std::max<size_t>(outputs, 1)));
  }
  return {.callee = NewValueNode(primitive), .gives_tuple = variadic || outputs > 1};
}

/// `detail` says what is unknown about an operator that is known in other forms.
MappedOperator Unknown(const NodeView &node, std::string_view detail = "") {
  std::string name = fmt::format("{}.{}", node.in_default_domain() ? "ai.onnx" : node.domain, node.op_type);
  // A file's domain may be called like one of ours, such as `onnx`, whose ops it does not mean.
  if (ops::FindOp(name) != nullptr) name += '?';
  const auto primitive = std::make_shared<Primitive>(std::move(name));
  primitive->set_written_name(WrittenName(node).append(detail));
  for (const std::string_view bytes : node.attributes) {
    const AttributeView attribute = ReadAttribute(bytes);
    if (ValuePtr value = PlainValue(attribute)) primitive->set_attr(Escaped(attribute.name), std::move(value));
  }
  return {.callee = NewValueNode(primitive), .gives_tuple = CountNamed(node.outputs) > 1};
}

}  // namespace

std::vector<std::string> NewerOpsetWarnings(const Opsets &opsets) {
  std::vector<std::string> warnings;
  for (const auto &[name, version] : opsets) {
    const Domain *domain = FindDomain(name);
    if (domain == nullptr || version <= domain->newest) continue;
    warnings.push_back(fmt::format("the model uses opset {}{}{}, and is checked by the rules of opset {}", version,
                                   name.empty() ? "" : " of ", name, domain->newest));
  }
  return warnings;
}

const MappedOperator &OperatorMapper::Map(const NodeView &node) {
  const MappedOperator *mapped = nullptr;
  if (node.signature.size() > kMaxSharedSignature) {
    mapped = &unshared_.emplace_back(Build(node));
  } else {
    const std::tuple key(absl::string_view(node.signature.data(), node.signature.size()), node.outputs.size(),
                         CountNamed(node.outputs));
    const auto found = shared_.find(key);
    mapped = &(found != shared_.end() ? found : shared_.emplace(key, Build(node)).first)->second;
  }
  if (mapped->form != nullptr && mapped->form->grows && CountNamed(node.inputs) > mapped->form->inputs.most) {
    return unshared_.emplace_back(Unknown(node, fmt::format(" with {} inputs", CountNamed(node.inputs))));
  }
  if (mapped->form != nullptr) CheckCount(CountNamed(node.inputs), mapped->form->inputs, "input");
  if (mapped->form != nullptr) CheckAlternatives(node, *mapped->form);
  if (mapped->is_constant) CheckCount(CountNamed(node.inputs), {0, 0}, "input");
  return *mapped;
}

AnfNodePtr OperatorMapper::Constant(const ValuePtr &value) {
  AnfNodePtr node = NewValueNode(value);
  node->set_abstract(value->ToAbstract());
  return node;
}

AnfNodePtr OperatorMapper::Index(int64_t value) { return Constant(TensorOf(std::vector{value}, true)); }

MappedOperator OperatorMapper::Build(const NodeView &node) {
  if (node.op_type.empty()) throw ValueError("it has no op type");
  const Domain *domain = FindDomain(node.in_default_domain() ? "" : node.domain);
  if (domain == nullptr) return BuildForeign(node);
  const auto imported = opsets_.find(domain->name);
  // ONNX Runtime takes the newest version of any other domain that a model fails to import.
  const int64_t opset = imported != opsets_.end() ? imported->second : domain->name.empty() ? 0 : domain->newest;
  if (domain->name.empty()) {
    if (opset < 1) throw ValueError("the model imports no opset of the default domain");
    if (node.op_type == "Constant") return BuildConstant(node);
  }
  const std::span<const OperatorForm> forms = FormsOf(*domain, node.op_type);
  for (const OperatorForm &form : forms) {
    if (form.since <= opset) return BuildKnown(node, form, *domain, opset);
  }
  if (!forms.empty()) {
    const bool too_old = domain->name.empty() && opset < kOldestCompleteOpset;
    return Unknown(node, too_old ? fmt::format(" at opset {} (older than {})", opset, forms.back().since)
                                 : fmt::format(" at opset {}", opset));
  }
  return domain->name.empty() ? Unknown(node) : BuildForeign(node);
}

MappedOperator OperatorMapper::BuildConstant(const NodeView &node) {
  static constexpr auto kKinds = std::to_array<std::pair<std::string_view, Attribute::Kind>>({
    {"value", Attribute::TENSOR},
    {"sparse_value", Attribute::SPARSE_TENSOR},
    {"value_int", Attribute::INT},
    {"value_ints", Attribute::INTS},
    {"value_float", Attribute::FLOAT},
    {"value_floats", Attribute::FLOATS},
    {"value_string", Attribute::STRING},
    {"value_strings", Attribute::STRINGS},
  });
  CheckCount(node.outputs.size(), {1, 1}, "output");
  if (node.attributes.size() != 1) {
    throw ValueError(fmt::format("it must have one attribute, its value, but has {}", node.attributes.size()));
  }
  const AttributeView attribute = ReadAttribute(node.attributes[0]);
  const auto *known = std::ranges::find(kKinds, attribute.name, [](const auto &entry) { return entry.first; });
  if (known == kKinds.end()) throw ValueError(fmt::format("it has no attribute called '{}'", Escaped(attribute.name)));
  CheckKind(attribute, known->second);
  const bool is_tensor = attribute.kind == Attribute::TENSOR || attribute.kind == Attribute::SPARSE_TENSOR;
  return {.callee = Constant(is_tensor ? DecodeTensor(attribute) : PlainTensor(attribute)), .is_constant = true};
}

MappedOperator OperatorMapper::BuildKnown(const NodeView &node, const OperatorForm &form, const Domain &domain,
                                          int64_t opset) {
  if (form.grows && CountNamed(node.outputs) > form.outputs.most) {
    return Unknown(node, fmt::format(" with {} outputs", CountNamed(node.outputs)));
  }
  const auto primitive = std::make_shared<ops::PrimitiveC>(form.op);
  MappedOperator mapped = Applying(primitive, node, form.outputs);
  mapped.form = &form;

  for (const auto &[name, value] : form.presets) primitive->set_attr(std::string(name), value);
  for (const auto &[since, dtypes] : form.late_dtypes) {
    if (since > opset) primitive->set_excluded_dtypes(primitive->excluded_dtypes() | dtypes);
  }
  std::vector<int64_t> refused;
  for (const OperatorForm::Refusal &refusal : form.refusals) {
    if (opset < refusal.first || opset >= refusal.end) continue;
    for (const TypeId dtype : refusal.dtypes) refused.insert(refused.end(), {refusal.port, dtype});
  }
  if (!refused.empty()) primitive->set_attr(std::string(ops::kRefusedDTypes), MakeValue(refused));

  std::vector<bool> given(form.attributes.size());
  for (const std::string_view bytes : node.attributes) {
    const AttributeView attribute = ReadAttribute(bytes);
    if (std::ranges::count(form.unread_graphs, attribute.name) != 0) {
      CheckKind(attribute, Attribute::GRAPH);
      continue;
    }
    const auto known = std::ranges::find(form.attributes, attribute.name, &AttributeForm::name);
    if (known == form.attributes.end() || known->since > opset) {
      // ONNX reserves names with two underscores for tools' own notes, and a newer opset may have added any other.
      if (attribute.name.starts_with("__")) continue;
      if (form.grows) return Unknown(node, fmt::format(" with the attribute {}", attribute.name));
      if (opset > domain.newest) return Unknown(node, fmt::format(" at opset {}", opset));
      throw ValueError(fmt::format("it has no attribute called '{}' at opset {}", Escaped(attribute.name), opset));
    }
    if (given[known - form.attributes.begin()])
      throw ValueError(fmt::format("the attribute {} is given twice", known->name));
    given[known - form.attributes.begin()] = true;
    // The dtype 0 leaves the choice to the op, if it can do without one.
    if (known->encoding == Encoding::kDType && attribute.kind == Attribute::INT && attribute.integer == 0) {
      const ops::AttrDef *target = primitive->def().FindAttr(known->target);
      if (target != nullptr && target->default_value == nullptr && !target->required) continue;
    }
    const ops::AttrDef *declared = primitive->def().FindAttr(known->target);
    const bool as_tensor =
      known->target.empty() || (declared != nullptr && declared->kind == ops::AttrDef::Kind::kTensor);
    ValuePtr value = Decode(attribute, known->encoding, as_tensor);
    if (known->target.empty()) {
      mapped.operands.emplace_back(known->operand, Constant(value));
    } else {
      primitive->set_attr(std::string(known->target), std::move(value));
    }
  }
  for (size_t i = 0; i < given.size(); ++i) {
    const AttributeForm &absent = form.attributes[i];
    if (given[i]) continue;
    if (absent.required) throw ValueError(fmt::format("the attribute {} is missing", absent.name));
    if (absent.target.empty() && form.default_operand)
      mapped.operands.emplace_back(absent.operand, Index(*form.default_operand));
  }
  return mapped;
}

MappedOperator OperatorMapper::BuildForeign(const NodeView &node) {
  const ops::OpDef *def = FindUserOperator(WrittenName(node));
  if (def == nullptr) return Unknown(node);
  MappedOperator mapped = Applying(std::make_shared<ops::PrimitiveC>(*def), node, CountOf(def->results));
  Primitive &primitive = *GetValueNode<PrimitivePtr>(mapped.callee);
  for (const std::string_view bytes : node.attributes) {
    const AttributeView attribute = ReadAttribute(bytes);
    const ops::AttrDef *declared = def->FindAttr(attribute.name);
    if (declared != nullptr) primitive.set_attr(declared->name, Decode(attribute, EncodingOf(declared->kind), false));
  }
  return mapped;
}

ValuePtr OperatorMapper::Decode(const AttributeView &attribute, Encoding encoding, bool as_operand) {
  CheckKind(attribute, KindOf(encoding));
  switch (encoding) {
    case Encoding::kBool:
      return MakeValue(attribute.integer != 0);
    case Encoding::kIntAsList:
      return MakeValue(std::vector{attribute.integer});
    case Encoding::kTensor:
      return DecodeTensor(attribute);
    case Encoding::kType:
      return MakeValue(KindText(Parsed<proto::Type>(attribute.bytes)));
    case Encoding::kDType:
      if (const TypeId dtype = FromOnnxDType(attribute.integer); dtype != kTypeUnknown) {
        return as_operand ? TypeIdToType(dtype) : MakeValue(dtype);
      }
      throw ValueError(
        fmt::format("the attribute {} is {}, which is not the number of a dtype", attribute.name, attribute.integer));
    default:
      return as_operand ? PlainTensor(attribute) : PlainValue(attribute);
  }
}

tensor::TensorPtr OperatorMapper::DecodeTensor(const AttributeView &attribute) {
  const NamedTensor read =
    (attribute.kind == Attribute::TENSOR ? ReadTensor : ReadSparseTensor)(attribute.bytes, source_);
  saw_external_data_ |= read.is_external;
  return read.tensor;
}

}  // namespace mindspore::onnx
