#include "formats/onnx/writer/operators.h"

#include <algorithm>

#include "utils/text.h"

namespace mindspore::onnx::writer {
namespace {

/// The forms that an op can be written in, newest first.
std::span<const OperatorForm> FormsFor(const ops::OpDef &def) {
  static const auto kByOp = [] {
    absl::flat_hash_map<std::string_view, std::vector<OperatorForm>> by_op;
    std::string_view covered;
    for (OperatorForm &form : OperatorForms()) {
      const bool deprecated = form.name == "Scatter" || form.name == "Upsample";
      if (deprecated || form.name == covered) continue;
      if (form.since <= kOldestOpset) covered = form.name;
      by_op[form.op].push_back(std::move(form));
    }
    return by_op;
  }();
  const auto found = kByOp.find(def.name);
  return found != kByOp.end() ? found->second : std::span<const OperatorForm>();
}

/// Whether two values of an attribute mean the same.
bool Same(const ops::AttrDef &attr, const ValuePtr &a, const ValuePtr &b) {
  if (a == nullptr || b == nullptr || attr.kind == ops::AttrDef::Kind::kTensor) return a == b;
  if (attr.kind == ops::AttrDef::Kind::kFloat) return GetValue<float>(a) == GetValue<float>(b);
  return a->ToString() == b->ToString();
}

class Matcher {
 public:
  Matcher(const Application &application, const Emitter &emitter, const OperatorForm &form)
      : application_(application), emitter_(emitter), form_(form), node_{form.name, application.operands} {}

  OperatorMatch Run() && {
    for (const ops::AttrDef &attr : application_.def->attrs) AddAttribute(attr);
    for (const AttributeForm &attribute : form_.attributes) {
      if (attribute.target.empty()) MoveOperand(attribute);
    }
    while (!node_.inputs.empty() && node_.inputs.back().id == kAbsent.id) node_.inputs.pop_back();
    if (node_.inputs.size() > form_.inputs.most) {
      obstacle_ =
        fmt::format("{} has no input for {} at this opset", form_.name, application_.PortOf(form_.inputs.most).name);
    }
    TypeSet excluded;
    for (const auto &[since, dtypes] : form_.late_dtypes) {
      if (since > emitter_.opset()) excluded = excluded | dtypes;
    }
    if (const auto *result = application_.type->as<abstract::AbstractTensor>();
        form_.name == "Cast" && excluded.contains(result->dtype())) {
      obstacle_ = fmt::format("this opset has no {}", DTypeName(result->dtype()));
    }
    return {obstacle_.empty() ? std::optional(std::move(node_)) : std::nullopt, obstacle_, excluded};
  }

 private:
  void AddAttribute(const ops::AttrDef &attr) {
    const auto given = application_.attrs.find(attr.name);
    const ValuePtr &value = given != application_.attrs.end() ? given->second : attr.default_value;
    if (value == nullptr) return;
    const auto preset = std::ranges::find(form_.presets, attr.name, [](const auto &entry) { return entry.first; });
    const bool implied = Same(attr, value, preset != form_.presets.end() ? preset->second : attr.default_value);
    const auto known = std::ranges::find(form_.attributes, attr.name, &AttributeForm::target);
    const bool exists = known != form_.attributes.end();
    if (implied && !(exists && known->required)) return;
    if (!exists || (known->encoding == Encoding::kIntAsList && GetValue<Integers>(value).size() != 1)) {
      obstacle_ = fmt::format("{} cannot have {} = {} at this opset", form_.name, attr.name, *value);
    } else if (known->since > emitter_.opset()) {
      obstacle_ = fmt::format("{} = {} needs opset {}", known->name, *value, known->since);
    } else if (const auto *list = value->as<ValueSequence>();
               list == nullptr || list->size() != 0 || attr.default_value || known->required) {
      node_.attributes.push_back({known->name, known->encoding, value});
    }
  }

  void MoveOperand(const AttributeForm &attribute) {
    if (attribute.operand >= node_.inputs.size() || node_.inputs[attribute.operand].id == kAbsent.id) return;
    const Ref operand = std::exchange(node_.inputs[attribute.operand], kAbsent);
    if (attribute.encoding == Encoding::kDType) {
      const TypeId dtype = application_.type->as<abstract::AbstractTensor>()->dtype();
      return node_.attributes.push_back({attribute.name, attribute.encoding, MakeValue(dtype)});
    }
    const std::optional<Integers> known = emitter_.Known(operand);
    if (!known) {
      const bool is_input_later = &form_ != FormsFor(*application_.def).data();
      obstacle_ = fmt::format("{} of {} must be constant{}", attribute.name, form_.name,
                              is_input_later ? fmt::format(" below opset {}", (&form_ - 1)->since) : "");
    } else if (!known->empty()) {
      const bool is_one = attribute.encoding == Encoding::kInt;
      node_.attributes.push_back(
        {attribute.name, attribute.encoding, is_one ? MakeValue(known->front()) : MakeValue(*known)});
    }
  }

  const Application &application_;
  const Emitter &emitter_;
  const OperatorForm &form_;
  Node node_;
  std::string obstacle_;
};

}  // namespace

OperatorMatch MatchOperator(const Application &application, const Emitter &emitter) {
  const std::span<const OperatorForm> forms = FormsFor(*application.def);
  for (const OperatorForm &form : forms) {
    if (form.since <= emitter.opset()) return Matcher(application, emitter, form).Run();
  }
  return {.obstacle = forms.empty() ? "ONNX has no such operator"
                                    : fmt::format("{} needs opset {}", forms.back().name, forms.back().since)};
}

bool HasOperator(const ops::OpDef &def) { return !FormsFor(def).empty(); }

}  // namespace mindspore::onnx::writer
