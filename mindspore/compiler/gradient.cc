#include "compiler/gradient.h"

#include <numeric>

#include "compiler/check.h"
#include "compiler/effects.h"
#include "compiler/gradients/prepare.h"
#include "compiler/gradients/sweep.h"
#include "compiler/passes/rewriter.h"
#include "ops/apply_gradient.h"
#include "utils/text.h"

namespace mindspore::compiler {
namespace {

using abstract::AbstractTensor;

void CheckPositions(const std::vector<size_t> &positions, size_t count, std::string_view what) {
  for (const size_t position : positions) {
    if (position < count) continue;
    throw UsageError(fmt::format("there is no {} {}: the graph has {}", what, position, Counted(count, what)));
  }
}

/// `arguments` holds what each input of `graph` stands for, if it is a sub-graph.
void FindAssigned(const FuncGraph &graph, const std::vector<const Base *> &arguments, SweepContext &context) {
  const auto identity = [&](const AnfNodePtr &node) {
    const AnfNodePtr target = WithoutDepend(node);
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (graph.parameters()[i] == target) return arguments[i];
    }
    return Identity(*target);
  };
  for (const CNodePtr &node : graph.order_list()) {
    if (node->IsApply(prim::kPrimAssign)) context.assigned.insert(identity(node->input(1)));
    if (!node->IsApply(prim::kPrimIf) && !node->IsApply(prim::kPrimWhile)) continue;
    const size_t first_argument = node->IsApply(prim::kPrimIf) ? 4 : 3;
    std::vector<const Base *> passed;
    std::ranges::transform(std::span(node->inputs()).subspan(first_argument), std::back_inserter(passed), identity);
    for (size_t i = 2; i < first_argument; ++i)
      FindAssigned(*GetValueNode<FuncGraphPtr>(node->input(i)), passed, context);
  }
}

/// The type without what is known of the elements.
AbstractBasePtr OfAnyValue(const AbstractBasePtr &type) {
  if (const auto *tensor = type->as<AbstractTensor>()) {
    return std::make_shared<AbstractTensor>(tensor->dtype(), *tensor->shape());
  }
  const auto *items = type->as<abstract::AbstractSequence>();
  if (items == nullptr) return type;
  AbstractBasePtrList elements;
  std::ranges::transform(items->elements(), std::back_inserter(elements), OfAnyValue);
  return items->WithElements(std::move(elements));
}

class Transform {
 public:
  Transform(const FuncGraphPtr &graph, const GradientOptions &options, symbolic::ContextPtr context)
      : original_(*graph),
        options_(options),
        prepared_(PrepareForGradients(graph, std::move(context))),
        source_(*prepared_.graph),
        out_(graph->name() + "_gradient"),
        sweep_(source_, out_, context_) {}

  FuncGraphPtr Run() && {
    for (const Requirement &required : prepared_.report.recorded) context_.facts.Assume(required.condition);
    FindAssigned(source_, {}, context_);
    BindParameters();
    const AnfNodePtrList leaves = sweep_.Forward(true);

    const AbstractBasePtr &result = source_.get_return()->abstract();
    const auto *tuple = result->as<abstract::AbstractTuple>();
    const AbstractBasePtrList types = tuple != nullptr ? tuple->elements() : AbstractBasePtrList{result};
    AnfNodePtrList outputs;
    std::span<const AnfNodePtr> remaining(leaves);
    for (const AbstractBasePtr &type : types) outputs.push_back(out_.Assemble(remaining, type));
    sweep_.Reverse(Seeds(types, leaves));

    for (const Target &target : targets_) {
      const AnfNodePtrList gradient = sweep_.GradientOf(*target.parameter, target.value, target.type);
      remaining = gradient;
      outputs.push_back(out_.Assemble(remaining, target.type));
    }
    FuncGraphPtr built = Checked(outputs);
    return RestoreSizes(*built, outputs) ? Checked(outputs) : built;
  }

 private:
  struct Target {
    const AnfNode *parameter;
    AnfNodePtr value;
    AbstractBasePtr type;
  };

  void BindParameters() {
    const AnfNodePtrList inputs = original_.get_inputs();
    absl::flat_hash_set<const AnfNode *> chosen;
    for (const size_t position : options_.parameters) chosen.insert(original_.parameters()[position].get());
    absl::flat_hash_map<const AnfNode *, Target> targets;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const AnfNodePtr &input = source_.parameters()[i];
      const ParameterPtr copy = out_.graph().add_parameter();
      copy->set_name(input->fullname_with_scope());
      input_names_.insert(copy->name());
      copy->set_abstract(input->abstract());
      sweep_.Bind(input, copy, chosen.contains(inputs[i].get()));
      targets[inputs[i].get()] = {input.get(), copy, input->abstract()};
    }
    for (const size_t position : options_.parameters) {
      const AnfNode *parameter = original_.parameters()[position].get();
      targets_.push_back(targets.contains(parameter) ? targets[parameter] : WeightTarget(*parameter->as<Parameter>()));
      if (!std::ranges::all_of(LeafTypes(targets_.back().type),
                               [](const AbstractBasePtr &leaf) { return leaf->isa<AbstractTensor>(); })) {
        throw TypeError(fmt::format("only tensors have gradients, but '{}' is {}",
                                    Escaped(parameter->fullname_with_scope()), *targets_.back().type));
      }
    }
  }

  Target WeightTarget(const Parameter &weight) {
    if (!weight.has_default()) throw ValueError(fmt::format("the weight '{}' has no value", Escaped(weight.name())));
    context_.varied.insert(Identity(weight));
    const auto *tensor = weight.default_param()->as<tensor::Tensor>();
    if (tensor == nullptr) return {&weight, nullptr, weight.default_param()->ToAbstract()};
    // Zeros take only their shape from this, so an unused weight stays out of the graph.
    const AnfNodePtr like = out_.Op("onnx.Expand", {Emitter::Ints({0}), Emitter::Ints(tensor->shape())});
    return {&weight, tensor->shape().empty() ? out_.Empty(kNumberTypeInt64, 0) : like,
            std::make_shared<AbstractTensor>(tensor->data_type(), abstract::Shape(tensor->shape()))};
  }

  AnfNodePtrList Seeds(const AbstractBasePtrList &types, const AnfNodePtrList &leaves) {
    std::vector<size_t> seeded(types.size());
    std::iota(seeded.begin(), seeded.end(), 0);
    seeded = options_.outputs.value_or(seeded);
    CheckPositions(seeded, types.size(), "output");
    std::vector<size_t> first_leaf = {0};
    for (const AbstractBasePtr &type : types) first_leaf.push_back(first_leaf.back() + LeafTypes(type).size());

    AnfNodePtrList seeds(leaves.size());
    for (const size_t output : seeded) {
      AnfNodePtrList given;
      if (options_.seeds == GradientOptions::Seeds::kInputs) {
        const ParameterPtr input = out_.graph().add_parameter();
        std::string name = fmt::format("seed{}", output);
        while (!input_names_.insert(name).second) name += '_';
        input->set_name(name);
        input->set_abstract(OfAnyValue(types[output]));
        given = out_.Leaves(input, types[output]);
      }
      const AbstractBasePtrList leaf_types = LeafTypes(types[output]);
      for (size_t i = 0; i < leaf_types.size(); ++i) {
        if (!ops::IsContinuous(*leaf_types[i])) continue;
        const size_t leaf = first_leaf[output] + i;
        const AnfNodePtr seed =
          given.empty() ? out_.Filled(1, leaves[leaf], leaf_types[i]) : Fitted(given[i], leaves[leaf], *leaf_types[i]);
        seeds[leaf] = seeds[leaf] != nullptr ? out_.Op("Add", {seeds[leaf], seed}) : seed;
      }
    }
    return seeds;
  }

  /// Where data decides an output's sizes, only running shows that its seed has them too.
  AnfNodePtr Fitted(const AnfNodePtr &seed, const AnfNodePtr &output, const abstract::AbstractBase &type) {
    return type.as<AbstractTensor>()->is_exact() ? seed : ReshapedLike(seed, output);
  }

  AnfNodePtr ReshapedLike(const AnfNodePtr &value, const AnfNodePtr &like) {
    return out_.Op("Reshape", {value, out_.Op("onnx.Shape", {like})});
  }

  FuncGraphPtr Checked(const AnfNodePtrList &outputs) {
    FuncGraphPtr graph = out_.Finish(outputs);
    CheckGraph(graph, prepared_.report.context).ThrowIfFaulty();
    return graph;
  }

  /// Inference may know a gradient's sizes less well than its parameter's. Says whether it did for any.
  bool RestoreSizes(const FuncGraph &built, AnfNodePtrList &outputs) {
    const auto &types = *built.get_return()->abstract()->as<abstract::AbstractTuple>();
    bool changed = false;
    size_t position = outputs.size() - targets_.size();
    for (const Target &target : targets_) {
      const auto *wanted = target.type->as<AbstractTensor>();
      if (wanted != nullptr && *types[position]->as<AbstractTensor>()->shape() != *wanted->shape()) {
        outputs[position] = ReshapedLike(outputs[position], target.value);
        changed = true;
      }
      ++position;
    }
    return changed;
  }

  const FuncGraph &original_;
  const GradientOptions &options_;
  PreparedGraph prepared_;
  const FuncGraph &source_;
  SweepContext context_;
  Emitter out_;
  Sweep sweep_;
  std::vector<Target> targets_;
  absl::flat_hash_set<std::string> input_names_;
};

}  // namespace

FuncGraphPtr Differentiate(const FuncGraphPtr &graph, const GradientOptions &options, symbolic::ContextPtr context) {
  MS_EXCEPTION_IF_NULL(graph);
  CheckPositions(options.parameters, graph->parameters().size(), "parameter");
  return Transform(graph, options, std::move(context)).Run();
}

}  // namespace mindspore::compiler
