#include "plugins.h"

#include <dlfcn.h>

#include "formats/onnx/operator_tables.h"
#include "formulas.h"
#include "interpreter.h"
#include "ops/inference.h"
#include "ops/registry.h"

namespace mindspore {
namespace {

using ops::AttrDef;
using ops::Inference;
using Relations = std::vector<std::pair<std::string, py::object>>;

constexpr auto kEntryPoint = "primir_register_ops";

/// The node that a Python rule works on. primir/onnx/rules.py uses it only while the rule runs.
struct RuleNode {
  Inference *op;

  static symbolic::Condition AnyOf(const Relations &relations) {
    symbolic::Condition condition;
    for (const auto &[sign, difference] : relations) {
      condition.alternatives.push_back(
        {symbolic::RelationNamed(sign).value_or(symbolic::Relation::Kind::kZero), ToDim(difference)});
    }
    return condition;
  }

  /// The dtype, the sizes and the values of each operand that is given.
  py::list Operands() const {
    py::list operands;
    for (size_t i = 0; i < op->size(); ++i) {
      const bool given = op->Has(i) && !op->Operand(i)->isa<abstract::AbstractNone>();
      const auto *tensor = given ? op->Operand(i)->as<abstract::AbstractTensor>() : nullptr;
      if (given && tensor == nullptr)
        throw TypeError(fmt::format("{} must be a tensor, but is {}", op->Name(i), *op->Operand(i)));
      operands.append(given ? Described(*tensor) : py::none());
    }
    return operands;
  }

  py::object Described(const abstract::AbstractTensor &tensor) const {
    py::list dims;
    for (const Dim dim : tensor.dims()) dims.append(ToPython(op->Simplify(dim)));
    std::optional<py::list> values;
    if (tensor.contents() != nullptr && kIntegerTypes.contains(tensor.dtype())) {
      values.emplace();
      for (const abstract::Element &element : *tensor.contents())
        values->append(ToPython(op->Simplify(element.numerator)));
    }
    return py::make_tuple(tensor.dtype() != kTypeUnknown ? py::cast(DTypeName(tensor.dtype())) : py::none(), dims,
                          values);
  }

  py::dict Attrs() const {
    py::dict attrs;
    for (const AttrDef &attr : op->op().def().attrs) {
      if (op->op().HasAttr(attr.name)) attrs[attr.name.c_str()] = Plain(op->Attr<ValuePtr>(attr.name), attr.kind);
    }
    return attrs;
  }

  static py::object Plain(const ValuePtr &value, AttrDef::Kind kind) {
    using enum AttrDef::Kind;
    if (kind == kBool) return py::cast(GetValue<bool>(value));
    if (kind == kInt) return py::cast(GetValue<int64_t>(value));
    if (kind == kFloat) return py::cast(GetValue<float>(value));
    if (kind == kString) return Text(GetValue<std::string>(value));
    py::list items;
    for (const ValuePtr &item : value->as<ValueSequence>()->value()) {
      items.append(Plain(item, kind == kInts ? kInt : kind == kFloats ? kFloat : kString));
    }
    return items;
  }

  void SetResult(size_t i, const std::optional<std::string> &dtype, const std::optional<py::list> &shape) const {
    if (dtype) {
      const std::optional<TypeId> named = DTypeFromName(*dtype);
      if (!named) throw TypeError(fmt::format("the rule gives the dtype '{}', which does not exist", Escaped(*dtype)));
      op->SetDType(i, *named);
    }
    if (!shape) return;
    abstract::CheckRank(shape->size());
    DimVector dims;
    for (const py::handle size : *shape) {
      dims.push_back(ToDim(size));
      op->Require(ops::Ge(dims.back(), 0), "the rule gives the negative size {}", dims.back());
    }
    op->SetShape(i, std::move(dims));
  }
};

void InferInPython(Inference &op) {
  const auto fault = WithPython([&] {
    const py::object infer = py::module_::import("primir.onnx.rules").attr("_infer");
    return infer(op.op().def().name, RuleNode{&op}).cast<std::optional<std::pair<bool, std::string>>>();
  });
  if (!fault) return;
  const auto &[about_dtype, message] = *fault;
  if (about_dtype) throw TypeError(message);
  throw ValueError(message);
}

/// Gives the name of the op, which differs from that of the operator if an earlier rule has taken that.
std::string RegisterRule(const std::string &domain, const std::string &op_type,
                         const std::vector<std::pair<std::string, int>> &operands,
                         const std::vector<std::tuple<std::string, int, bool>> &attrs) {
  const onnx::Domain *known = onnx::FindDomain(domain == "ai.onnx" ? "" : domain);
  if (known != nullptr && known->name.empty()) throw UsageError("the default domain takes no rules from outside");
  const std::string name = fmt::format("{}.{}", domain, op_type);
  if (known != nullptr && !onnx::FormsOf(*known, op_type).empty()) {
    throw UsageError(fmt::format("{} has a built-in rule", name));
  }
  ops::OpDef def{.name = name, .results = {{.name = "results", .arity = ops::Arity::kVariadic}}, .rule = InferInPython};
  for (int copy = 2; ops::FindOp(def.name) != nullptr; ++copy) def.name = fmt::format("{} (rule {})", name, copy);
  def.operands.reserve(operands.size());
  for (const auto &[operand, arity] : operands) {
    ops::Port &port = def.operands.emplace_back(ops::Port{.name = operand, .arity = ops::Arity(arity)});
    // Only a port of this kind may get no operand at all, as a function's `*args` may.
    if (port.arity == ops::Arity::kVariadic) port.kind = ops::Port::Kind::kAny;
  }
  def.attrs.reserve(attrs.size());
  for (const auto &[attr, kind, required] : attrs) {
    def.attrs.push_back({.name = attr, .kind = AttrDef::Kind(kind), .required = required});
  }
  const ops::OpDef &registered = ops::RegisterOp(std::move(def));
  onnx::SetUserOperator(name, registered);
  return registered.name;
}

/// The library is never unloaded, since the registry points into it.
void LoadLibrary(const std::string &path) {
  void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw FileError(dlerror());  // NOLINT(concurrency-mt-unsafe): the GIL is held
  void *entry = dlsym(library, kEntryPoint);
  if (entry == nullptr) throw FileError(fmt::format("it lacks the function extern \"C\" void {}()", kEntryPoint));
  std::bit_cast<void (*)()>(entry)();
}

}  // namespace

void BindPlugins(py::module_ &module) {
  py::class_<RuleNode>(module, "RuleNode")
    .def("operands", &RuleNode::Operands)
    .def("attrs", &RuleNode::Attrs)
    .def("set_result", &RuleNode::SetResult)
    .def("result_count", [](const RuleNode &node) { return node.op->result_count(); })
    .def("fresh",
         [](const RuleNode &node, py::handle limit) {
           return ToPython(limit.is_none() ? node.op->Fresh() : node.op->FreshUpTo(ToDim(limit)));
         })
    .def("require",
         [](const RuleNode &node, const Relations &any) { return node.op->facts().Require(RuleNode::AnyOf(any)); })
    .def("prove", [](const RuleNode &node, const Relations &any) {
      const ops::Truth truth = node.op->facts().Prove(RuleNode::AnyOf(any));
      return truth == ops::Truth::kUnknown ? std::nullopt : std::optional(truth == ops::Truth::kTrue);
    });
  module.def("register_rule", RegisterRule);
  module.def("load_library", LoadLibrary);
}

}  // namespace mindspore
