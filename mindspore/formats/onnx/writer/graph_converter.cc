#include "formats/onnx/writer/graph_converter.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "compiler/check.h"
#include "compiler/findings.h"
#include "compiler/formula_constant.h"
#include "compiler/value_name.h"
#include "formats/onnx/writer/emitter.h"
#include "utils/text.h"

namespace mindspore::onnx::writer {
namespace {

using abstract::AbstractTensor;

/// An error that names its node already.
class Refusal : public ValueError {
 public:
  using ValueError::ValueError;
};

AbstractBasePtr ScalarType(TypeId dtype) { return std::make_shared<AbstractTensor>(dtype, abstract::Shape()); }

size_t CountAttr(const CNode &node, const std::string &name) {
  return GetValue<size_t>(node.primitive()->GetAttr(name));
}

/// A traced program's assignments are gathered at its end, so their weights say more than their places.
std::string PlaceOf(const CNode &node) {
  return node.IsApply(prim::kPrimAssign) && node.Where().empty() ? node.input(1)->fullname_with_scope() : node.Where();
}

/// The metadata holds such a Require of the main graph.
bool IsAboutSizes(const CNode &require) {
  return std::ranges::all_of(std::span(require.inputs()).subspan(1), [](const AnfNodePtr &integer) {
    const AbstractTensor *type = integer->abstract() != nullptr ? integer->abstract()->as<AbstractTensor>() : nullptr;
    return integer->is_value_node() || (type != nullptr && compiler::HasFormulaContents(*type));
  });
}

class GraphConverter {
 public:
  using Handler = Ref (*)(GraphConverter &, const CNode &, const Refs &operands);

  GraphConverter(Model &model, const compiler::Report &checked) : model_(model), out_(model, checked.context, facts_) {
    for (const compiler::Requirement &needed : checked.requirements) facts_.Assume(needed.condition);
  }

  void Main(const FuncGraph &graph, const std::vector<compiler::NamedType> &outputs) {
    out_.graph = &model_.main;
    model_.main.name = graph.name().empty() ? "graph" : graph.name();
    Refs arguments;
    for (const AnfNodePtr &input : graph.get_inputs()) {
      const std::string &name = input->fullname_with_scope();
      arguments.push_back(Refusing("the input", name, [&] { return out_.Declare(input->abstract()); }));
      for (const auto &[tensor, wish] : Named(arguments.back(), name.empty() ? "input" : name)) {
        out_[tensor].wish = wish;
        model_.main.inputs.push_back(tensor);
      }
    }
    const Ref result = Body(graph, arguments);
    const Refs results = out_[result].tensor() == nullptr ? out_[result].parts : Refs{result};
    for (size_t i = 0; i < results.size(); ++i) {
      const std::string name = results.size() == outputs.size() ? outputs[i].name : fmt::format("output{}", i);
      for (const auto &[tensor, wish] : Named(results[i], name)) {
        Refusing("the output", wish, [&, tensor = tensor, wish = wish] { return AddOutput(tensor, wish); });
      }
    }
    if (model_.main.outputs.empty()) throw ValueError("cannot write the model as ONNX: it has no tensor as an output");
  }

  static Handler HandlerOf(std::string_view op) {
    constexpr Handler kFirst = [](GraphConverter &, const CNode &, const Refs &operands) { return operands[0]; };
    constexpr Handler kTuple = [](GraphConverter &self, const CNode &, const Refs &operands) {
      return self.out_.Tuple(operands);
    };
    static const absl::flat_hash_map<std::string_view, Handler> kHandlers = {
      {"Depend", kFirst},
      {"Load", kFirst},
      {"Return", kFirst},
      {"UpdateState", kFirst},
      {"MakeList", kTuple},
      {"MakeTuple", kTuple},
      {"Require",
       [](GraphConverter &self, const CNode &, const Refs &) { return self.out_.Constant(MakeValue(true)); }},
      {"TupleGetItem", [](GraphConverter &self, const CNode &, const Refs &operands) { return self.Part(operands); }},
      {"If", [](GraphConverter &self, const CNode &node, const Refs &operands) { return self.If(node, operands); }},
      {"While",
       [](GraphConverter &self, const CNode &node, const Refs &operands) { return self.While(node, operands); }},
      {"onnx.Loop",
       [](GraphConverter &self, const CNode &node, const Refs &operands) { return self.Loop(node, operands); }},
      {"onnx.SequenceMap",
       [](GraphConverter &, const CNode &, const Refs &) -> Ref { throw ValueError("primir cannot write sequences"); }},
      {"onnx.Scan",
       [](GraphConverter &self, const CNode &node, const Refs &operands) { return self.Scan(node, operands); }},
    };
    const auto found = kHandlers.find(op);
    return found != kHandlers.end() ? found->second : nullptr;
  }

 private:
  template <typename Action>
  Ref Refusing(std::string_view what, std::string_view where, const Action &action) {
    const auto refusal = [&](const Error &error) {
      return Refusal(fmt::format("{}: cannot be written as ONNX at opset {}: {}", compiler::NodeTitle(what, where),
                                 model_.opset, error.what()));
    };
    try {
      return action();
    } catch (const Refusal &) {
      throw;
    } catch (const ValueError &error) {
      throw refusal(error);
    } catch (const TypeError &error) {
      throw refusal(error);
    }
  }

  /// The tensors in a value, which are numbered if there are several.
  std::vector<std::pair<Ref, std::string>> Named(Ref value, const std::string &name) const {
    std::vector<std::pair<Ref, std::string>> named;
    const Refs tensors = out_.Tensors(value);
    for (const Ref tensor : tensors) {
      named.emplace_back(tensor, tensors.size() == 1 ? name : fmt::format("{}_{}", name, named.size()));
    }
    return named;
  }

  /// An output is the result of a node in its own graph, and of no other output. Only an input that has the output's
  /// name can be one as it is.
  Ref AddOutput(Ref value, const std::string &wish, size_t first_own_value = 0) {
    const bool is_itself = !wish.empty() && out_[value].wish == wish && out_[value].constant == nullptr;
    const bool is_free = value.id >= first_own_value && out_[value].constant == nullptr && out_[value].wish.empty() &&
                         given_.insert(value.id).second;
    out_.source = nullptr;
    if (!is_itself && !is_free) {
      const AbstractTensor &type = out_.TensorTypeOf(value);
      value = out_.Add({"Identity", {value}}, std::make_shared<AbstractTensor>(type.dtype(), *type.shape()));
    }
    out_[value].wish = wish;
    return out_.graph->outputs.emplace_back(value);
  }

  Ref Body(const FuncGraph &graph, std::span<const Ref> arguments) {
    absl::flat_hash_map<const AnfNode *, Ref> values;
    for (size_t i = 0; const AnfNodePtr &input : graph.get_inputs()) values[input.get()] = arguments[i++];
    const auto value_of = [&](const AnfNodePtr &node) {
      if (const auto found = values.find(node.get()); found != values.end()) return found->second;
      const auto *weight = node->as<Parameter>();
      const ValuePtr value = weight != nullptr ? weight->default_param() : GetValueNode(node);
      const auto tensor = weight != nullptr ? value->cast<tensor::TensorPtr>() : nullptr;
      const Ref stored = tensor != nullptr ? out_.Weight(tensor, weight->name()) : out_.Constant(value);
      if (weight == nullptr && model_.original != nullptr) NameConstant(stored, node->fullname_with_scope());
      return values[node.get()] = stored;
    };
    for (const CNodePtr &node : graph.order_list()) {
      if (node == graph.get_return()) continue;
      const Ref result = Refusing(node->primitive()->written_name(), PlaceOf(*node), [&] {
        Refs operands;
        std::ranges::transform(std::span(node->inputs()).subspan(1), std::back_inserter(operands), value_of);
        return Converted(*node, operands);
      });
      values[node.get()] = result;
      if (const auto name = node->attrs().find(compiler::kValueName); name != node->attrs().end()) {
        const std::string wish = GetValue<std::string>(name->second);
        out_[result].wish.empty() ? void(out_[result].wish = wish) : NameConstant(result, wish);
      }
    }
    Ref result = value_of(graph.output());
    for (const CNodePtr &node : graph.order_list()) {
      if (!node->IsApply(prim::kPrimRequire) || (out_.graph == &model_.main && IsAboutSizes(*node))) continue;
      Refs integers;
      std::ranges::transform(std::span(node->inputs()).subspan(1), std::back_inserter(integers), value_of);
      out_.source = node.get();
      result = out_.Guarded(result, out_.Breaks(*node->primitive(), integers));
    }
    return result;
  }

  /// Equal constants are stored once, under the first name that the file has for them.
  void NameConstant(Ref value, const std::string &name) {
    if (out_[value].constant != nullptr && out_[value].wish == "constant" && !name.empty()) out_[value].wish = name;
  }

  Ref Converted(const CNode &node, const Refs &operands) {
    out_.source = &node;
    if (const Handler handler = HandlerOf(node.primitive()->name())) return handler(*this, node, operands);
    const size_t first_new = out_.value_count();
    const Ref result = out_.Apply(*node.primitive(), operands, node.abstract());
    Retype(result, node.abstract(), first_new);
    return result;
  }

  /// The check knew more of a node's result than follows from the pieces that it was made of.
  void Retype(Ref value, const AbstractBasePtr &type, size_t first_new) {
    Item &item = out_[value];
    if (value.id < first_new || item.constant != nullptr) return;
    if (type->isa<AbstractTensor>() && item.tensor() != nullptr) item.type = type;
    const auto *several = type->as<abstract::AbstractSequence>();
    for (size_t i = 0; several != nullptr && i < item.parts.size(); ++i)
      Retype(item.parts[i], (*several)[i], first_new);
  }

  Ref Part(const Refs &operands) {
    const Refs &parts = out_[operands[0]].parts;
    const std::optional<Integers> index = out_.Known(operands[1]);
    if (!index || parts.empty()) throw ValueError("it does not take a known item of a tuple");
    return parts.at(index->front() < 0 ? index->front() + parts.size() : index->front());
  }

  /// Fills a sub-graph, whose nodes refer to the values outside it directly.
  void Subgraph(Graph &into, const FuncGraph &graph, std::span<const Ref> arguments, bool starts_with_condition) {
    const size_t first_own_value = out_.value_count();
    Graph *outer = std::exchange(out_.graph, &into);
    const CNode *source = out_.source;
    Refs results = out_.Tensors(Body(graph, arguments));
    out_.source = source;
    if (starts_with_condition) results[0] = out_.Scalar(results[0]);
    for (const Ref result : results) AddOutput(result, "", first_own_value);
    out_.graph = outer;
    out_.source = source;
  }

  Ref If(const CNode &node, const Refs &operands) {
    Node conditional{.op_type = "If", .inputs = {operands[0]}, .graphs = {{"then_branch"}, {"else_branch"}}};
    for (const size_t i : {0, 1}) {
      Subgraph(conditional.graphs[i], *GetValueNode<FuncGraphPtr>(node.input(2 + i)), std::span(operands).subspan(3),
               false);
    }
    return out_.Add(std::move(conditional), node.abstract());
  }

  /// Adds `loop`, whose inputs end with the first `varying` of `arguments`. The body sees the others from outside.
  Ref WithBody(Node loop, const CNode &node, Refs arguments, size_t first, size_t varying) {
    if (!compiler::ConditionsOf(node, 2).can_run()) throw ValueError("its body cannot run for these sizes");
    const auto body = GetValueNode<FuncGraphPtr>(node.input(2));
    const AnfNodePtrList parameters = body->get_inputs();
    Graph &inner = loop.graphs[0];
    for (size_t i = first; i < first + varying; ++i) {
      std::ranges::copy(out_.Tensors(arguments[i]), std::back_inserter(loop.inputs));
      arguments[i] = out_.Declare(parameters[i]->abstract());
      std::ranges::copy(out_.Tensors(arguments[i]), std::back_inserter(inner.inputs));
    }
    Subgraph(inner, *body, arguments, loop.op_type == "Loop");
    return out_.Add(std::move(loop), node.abstract());
  }

  Node NewLoop(Ref limit, Ref condition) {
    Node loop{.op_type = "Loop", .inputs = {limit, condition}, .graphs = {{"body"}}};
    loop.graphs[0].inputs = {out_.Declare(ScalarType(kNumberTypeInt64)), out_.Declare(ScalarType(kNumberTypeBool))};
    return loop;
  }

  Ref While(const CNode &node, const Refs &operands) {
    return WithBody(NewLoop(kAbsent, out_.Scalar(operands[0])), node, {operands.begin() + 2, operands.end()}, 0,
                    CountAttr(node, "state_count"));
  }

  Ref Loop(const CNode &node, const Refs &operands) {
    const auto scalar = [&](size_t i) {
      return i < operands.size() && out_[operands[i]].tensor() != nullptr ? out_.Scalar(operands[i]) : kAbsent;
    };
    Node loop = NewLoop(scalar(0), scalar(2));
    Refs arguments = loop.graphs[0].inputs;
    if (operands.size() > 3) arguments.insert(arguments.end(), operands.begin() + 3, operands.end());
    return WithBody(std::move(loop), node, std::move(arguments), 2, CountAttr(node, "state_count"));
  }

  Ref Scan(const CNode &node, const Refs &operands) {
    if (out_[operands[0]].tensor() != nullptr) throw ValueError("Scan has no sequence_lens since opset 9");
    Node scan{.op_type = "Scan", .graphs = {{"body"}}};
    for (const auto &[name, value] : node.primitive()->attrs()) {
      if (name == "state_count") continue;
      scan.attributes.push_back({name, name == "num_scan_inputs" ? Encoding::kInt : Encoding::kInts, value});
    }
    return WithBody(std::move(scan), node, {operands.begin() + 2, operands.end()}, 0,
                    CountAttr(node, "state_count") + CountAttr(node, "num_scan_inputs"));
  }

  Model &model_;
  symbolic::Facts facts_;
  Emitter out_;
  /// The values that are outputs of their graph.
  absl::flat_hash_set<size_t> given_;
};

}  // namespace

Model Convert(const FuncGraph &graph, const compiler::Report &checked, const std::vector<compiler::NamedType> &outputs,
              int64_t opset, Original *original) {
  Model model{.opset = opset, .original = original};
  GraphConverter(model, checked).Main(graph, outputs);
  return model;
}

bool IsStructural(std::string_view op) { return GraphConverter::HandlerOf(op) != nullptr; }

}  // namespace mindspore::onnx::writer
