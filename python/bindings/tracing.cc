#include "tracing.h"

#include <future>
#include <thread>

#include "compiler/check.h"
#include "compiler/draft.h"
#include "compiler/needed_ops.h"
#include "compiler/size_sources.h"
#include "flow.h"
#include "formats/tensor_data.h"
#include "formulas.h"
#include "ir/dump.h"
#include "kernels/copy.h"
#include "ops/inference.h"
#include "ops/loop_types.h"
#include "ops/signature.h"
#include "reports.h"
#include "values.h"

namespace mindspore {
namespace {

using abstract::AbstractTensor;
using compiler::Draft;
using compiler::Place;
using tensor::Tensor;

/// Python knows every kind of node as this one class.
struct Node {
  AnfNodePtr node;

  const AbstractTensor *type() const {
    return node->abstract() != nullptr ? node->abstract()->as<AbstractTensor>() : nullptr;
  }
};

using Alternatives = std::vector<std::pair<std::string, py::object>>;

symbolic::Condition ToCondition(const Alternatives &alternatives) {
  symbolic::Condition condition;
  for (const auto &[sign, difference] : alternatives) {
    condition.alternatives.push_back(
      {symbolic::RelationNamed(sign).value_or(symbolic::Relation::Kind::kZero), ToDim(difference)});
  }
  return condition;
}

AnfNodePtr ToNode(py::handle operand) {
  return py::isinstance<Node>(operand) ? operand.cast<const Node &>().node : NewValueNode(PlainOperand(operand));
}

AnfNodePtrList ToNodes(py::handle operands) { return ListOf(operands, ToNode); }

py::list ToPython(std::span<const AnfNodePtr> nodes) {
  py::list list;
  for (const AnfNodePtr &node : nodes) list.append(Node{node});
  return list;
}

AbstractBasePtrList TypesOf(py::handle nodes) {
  return ListOf(nodes, [](py::handle node) { return node.cast<const Node &>().node->abstract(); });
}

py::object ShapeOf(const Node &node, const symbolic::Facts *facts) {
  if (node.type() == nullptr || !node.type()->has_rank()) return py::none();
  py::tuple dims(node.type()->dims().size());
  size_t axis = 0;
  for (const Dim dim : node.type()->dims()) {
    dims[axis++] = mindspore::ToPython(facts == nullptr || dim.is_static() ? dim : facts->Simplify(dim));
  }
  return dims;
}

/// Raises as the translator does, and notes on the exception the operands and the sizes at odds.
[[noreturn]] void RaiseFault(const char *kind, const Error &error, const ops::OpDef &def, const AnfNodePtrList &nodes) {
  const py::object exception = py::module_::import("primir._base.errors").attr(kind)(Text(error.what()));
  py::list operands;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (Node{nodes[i]}.type() != nullptr) operands.append(py::make_tuple(ops::OperandName(def, i), Node{nodes[i]}));
  }
  py::list sizes;
  if (const auto *conflict = dynamic_cast<const ops::SizeConflict *>(&error)) {
    for (const Dim size : conflict->sizes()) sizes.append(mindspore::ToPython(size));
  }
  exception.attr("_conflict") = py::make_tuple(operands, sizes);
  py::set_error(py::type::of(exception), exception);
  throw py::error_already_set();
}

py::list Apply(Draft &draft, std::string_view op, const py::list &operands, const py::dict &attrs, const Place &place) {
  const std::shared_ptr<ops::PrimitiveC> primitive = MakePrimitive(op, attrs);
  const AnfNodePtrList nodes = ToNodes(operands);
  try {
    return ToPython(draft.Apply(primitive, nodes, place));
  } catch (const TypeError &error) {
    RaiseFault("DTypeError", error, primitive->def(), nodes);
  } catch (const ValueError &error) {
    RaiseFault("ShapeError", error, primitive->def(), nodes);
  }
}

Node AddInput(Draft &draft, const std::string &name, std::string_view dtype, const py::object &shape) {
  const std::vector<Dim> dims = shape.is_none() ? std::vector<Dim>() : ListOf(shape, ToDim);
  return {
    draft.AddInput(name, std::make_shared<AbstractTensor>(
                           DTypeNamed(dtype), shape.is_none() ? abstract::Shape::UnknownRank()
                                                              : abstract::Shape(DimVector(dims.begin(), dims.end()))))};
}

/// The one element of an integer or bool tensor, or None if inference does not follow it.
py::object ElementOf(Draft &draft, const Node &node) {
  const abstract::Contents *contents = node.type()->contents();
  if (contents == nullptr || contents->size() != 1 || contents->front().denominator != 1) return py::none();
  return mindspore::ToPython(draft.facts().Simplify(contents->front().numerator));
}

py::list Call(Draft &draft, const TracedModel &model, const py::list &inputs,
              const std::vector<std::pair<tensor::TensorPtr, Node>> &weights, const Place &place) {
  absl::flat_hash_map<const Value *, AnfNodePtr> replacements;
  for (const auto &[tensor, node] : weights) replacements[tensor.get()] = node.node;
  return ToPython(draft.Call(model.graph(), ToNodes(inputs), replacements, place));
}

/// Without those whose values the types depend on, such as the sizes that an ONNX model reshapes to.
py::list Weights(const TracedModel &model) {
  py::list weights;
  for (const AnfNodePtr &node : model.graph()->parameters()) {
    const ValuePtr &value = node->as<Parameter>()->default_param();
    const AbstractTensor *type = Node{node}.type();
    if (value == nullptr || !value->isa<Tensor>() || (type != nullptr && type->contents() != nullptr)) continue;
    weights.append(py::make_tuple(Text(node->fullname_with_scope()), value->cast<tensor::TensorPtr>()));
  }
  return weights;
}

TracedModel Finish(Draft &draft, const py::list &results, const std::vector<std::pair<Node, Node>> &updates) {
  std::vector<std::pair<AnfNodePtr, AnfNodePtr>> pairs;
  pairs.reserve(updates.size());
  for (const auto &[weight, value] : updates) pairs.emplace_back(weight.node, value.node);
  FuncGraphPtr graph = draft.Finish(ToNodes(results), std::move(pairs));
  compiler::Report report = compiler::CheckGraph(graph, draft.context());
  return {std::move(graph), std::move(report)};
}

void BindNode(py::module_ &module) {
  py::class_<Node>(module, "Node")
    .def_static("constant",
                [](const py::array &array) {
                  const AnfNodePtr node = NewValueNode(ViewOf(array).ToTensor());
                  node->set_abstract(GetValueNode(node)->ToAbstract());
                  return Node{node};
                })
    .def_property_readonly(
      "dtype", [](const Node &node) { return DTypeName(node.type() != nullptr ? node.type()->dtype() : kTypeUnknown); })
    .def_property_readonly("shape", [](const Node &node) { return ShapeOf(node, nullptr); })
    .def_property_readonly("name", [](const Node &node) { return Text(node.node->fullname_with_scope()); })
    .def_property_readonly(
      "where", [](const Node &node) { return Text(node.node->debug_info() != nullptr ? node.node->Where() : ""); })
    .def_property_readonly("kind",
                           [](const Node &node) {
                             const auto *parameter = node.node->as<Parameter>();
                             if (parameter != nullptr) return parameter->has_default() ? "weight" : "input";
                             return node.node->is_cnode() ? "result" : "constant";
                           })
    .def_property_readonly("op",
                           [](const Node &node) {
                             const PrimitivePtr primitive = GetCNodePrimitive(node.node);
                             return Text(primitive != nullptr ? primitive->written_name() : "");
                           })
    .def("origin_of",
         [](const Node &node, size_t axis) {
           const AnfNode &origin = *compiler::OriginOf({node.node.get(), axis}).value;
           return Node{
             std::const_pointer_cast<AnfNode>(std::static_pointer_cast<const AnfNode>(origin.shared_from_this()))};
         })
    .def("__str__", [](const Node &node) { return node.node->AbstractText(); });
}

/// Most of the time that large weights take to fill is the system's, for their pages, and several cores share that.
void AllocateAtOnce(const std::vector<tensor::TensorPtr> &tensors) {
  constexpr size_t kBytesOfThread = 32 << 20;
  size_t bytes = 0;
  for (const tensor::TensorPtr &tensor : tensors) bytes += tensor->Size();
  std::atomic<size_t> next = 0;
  const auto allocate = [&] {
    for (size_t i = next++; i < tensors.size(); i = next++) std::as_const(*tensors[i]).data_c();
  };
  std::vector<std::future<void>> helpers(std::min<size_t>(std::thread::hardware_concurrency(), bytes / kBytesOfThread));
  for (std::future<void> &helper : helpers) helper = std::async(std::launch::async | std::launch::deferred, allocate);
  for (std::future<void> &helper : helpers) helper.get();
}

void BindStorage(py::module_ &module) {
  module.def("allocate_at_once", AllocateAtOnce);
  py::class_<Tensor, tensor::TensorPtr>(module, "Storage")
    .def(py::init([](std::string_view dtype, ShapeVector shape) {
      return std::make_shared<Tensor>(DTypeNamed(dtype), std::move(shape));
    }))
    .def_property_readonly("dtype", [](const Tensor &tensor) { return DTypeName(tensor.data_type()); })
    .def_property_readonly("shape", [](const Tensor &tensor) { return py::tuple(py::cast(tensor.shape())); })
    .def("read", [](const tensor::TensorPtr &tensor) { return ToNumPy(kernels::Array::FromTensor(tensor)); })
    // Asking for a writable pointer tells packed copies that they are stale.
    .def("touch", [](const tensor::TensorPtr &tensor) { tensor->data_c(); })
    .def("write", [](const tensor::TensorPtr &tensor, const py::array &values) {
      tensor->data_c();
      kernels::Copy(ViewOf(values), kernels::Array::FromTensor(tensor));
    });
}

void BindLoopTypes(py::module_ &module) {
  using ops::LoopTypes;
  py::class_<LoopTypes>(module, "LoopTypes")
    .def(py::init([](const py::list &initial) { return LoopTypes(TypesOf(initial)); }))
    .def("add_inputs",
         [](const LoopTypes &state, Draft &body) {
           py::list inputs;
           for (const AbstractBasePtr &type : state.types()) inputs.append(Node{body.AddInput("", type)});
           return inputs;
         })
    .def("widen", [](LoopTypes &state, Draft &body, const py::list &next) {
      return state.Widen(TypesOf(next), body.facts(), [&] { return body.context()->Fresh(); });
    });
}

void BindDraft(py::module_ &module) {
  py::class_<Place>(module, "Place").def(py::init([](std::string op, std::string scope, std::string file, int line) {
    return Place{std::move(op), std::move(scope),
                 line != 0 ? std::make_shared<SourceLocation>(SourceLocation{std::move(file), line}) : nullptr};
  }));
  py::class_<Draft, std::shared_ptr<Draft>>(module, "Draft")
    .def(py::init<std::string>())
    .def(py::init<std::shared_ptr<Draft>, std::string>())
    .def("symbol",
         [](Draft &draft, std::string_view name) { return mindspore::ToPython(draft.context()->Symbol(name)); })
    .def("unused_name", [](Draft &draft, std::string_view wish) { return draft.context()->UnusedName(wish); })
    .def("fresh", [](Draft &draft) { return mindspore::ToPython(draft.context()->Fresh({})); })
    .def("simplify",
         [](Draft &draft, py::handle size) { return mindspore::ToPython(draft.facts().Simplify(ToDim(size))); })
    .def("prove",
         [](Draft &draft, const Alternatives &alternatives) {
           const symbolic::Truth truth = draft.facts().Prove(ToCondition(alternatives));
           return truth == symbolic::Truth::kUnknown ? std::nullopt : std::optional(truth == symbolic::Truth::kTrue);
         })
    .def("assume",
         [](Draft &draft, const Alternatives &alternatives) { return draft.facts().Assume(ToCondition(alternatives)); })
    .def("requirements", [](const Draft &draft) { return RequirementRows(draft.Requirements()); })
    .def("conditions",
         [](Draft &draft) {
           std::vector<std::string> texts;
           for (const auto &recorded : draft.facts().recorded()) texts.push_back(fmt::format("{}", recorded.condition));
           return texts;
         })
    .def("node_count", &Draft::node_count)
    .def("flow_to", [](const Draft &draft, const py::list &ends) { return FlowRows(draft.graph(), ToNodes(ends)); })
    .def("shape", [](Draft &draft, const Node &node) { return ShapeOf(node, &draft.facts()); })
    .def("element", ElementOf)
    .def("constant_value",
         [](const Draft &draft, const Node &node) -> py::object {
           const std::optional<kernels::Array> value = draft.ConstantValue(node.node);
           return value ? py::object(ToNumPy(kernels::Duplicate(*value))) : py::none();
         })
    .def("add_input", AddInput)
    .def("add_weight", [](Draft &draft, const std::string &name, const tensor::TensorPtr &value,
                          const Place &declared) { return Node{draft.AddWeight(name, value, declared)}; })
    .def("apply", Apply)
    .def("branch", [](Draft &draft, const Node &condition, Draft &yes, Draft &no,
                      const Place &place) { return ToPython(draft.If(condition.node, yes, no, place)); })
    .def("loop", [](Draft &draft, const Node &condition, Draft &body, const py::list &state,
                    const Place &place) { return ToPython(draft.While(condition.node, body, ToNodes(state), place)); })
    .def("call", Call)
    .def("call_with_gradients",
         [](Draft &draft, Draft &function, const py::list &arguments, std::vector<size_t> seeded, const py::list &seeds,
            const Place &place) {
           return ToPython(
             draft.CallWithGradients(function, ToNodes(arguments), std::move(seeded), ToNodes(seeds), place));
         })
    .def("with_gradient",
         [](Draft &draft, const py::list &results, const py::list &sources, Draft &backward, const Place &place) {
           return ToPython(draft.WithGradient(ToNodes(results), ToNodes(sources), backward, place));
         })
    .def("give", [](Draft &draft, const py::list &results) { draft.Return(ToNodes(results)); })
    .def("finish", Finish);
}

}  // namespace

void BindTracing(py::module_ &module) {
  BindCheckedModel<TracedModel>(module, "TracedModel")
    .def("weights", Weights)
    .def("read_tensors", [](const TracedModel &model) { formats::ReadAllTensors(*model.graph()); })
    .def("needed_ops", [](const TracedModel &model) { return compiler::NeededOps(model.graph()); })
    .def("dump", [](const TracedModel &model) { return Text(DumpIR(model.graph())); });
  BindNode(module);
  BindStorage(module);
  BindDraft(module);
  BindLoopTypes(module);
}

}  // namespace mindspore
