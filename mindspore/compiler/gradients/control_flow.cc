// The gradients of If and While. The backward pass of a branch, or of a trip, computes its forward values again. Only
// what was drawn at random is recorded, and the state with which each trip began.

#include "compiler/gradients/sweep.h"
#include "compiler/gradients/tape.h"
#include "ops/apply_gradient.h"

namespace mindspore::compiler {
namespace {

template <typename List, typename More>
void Append(List &list, const More &more) {
  list.insert(list.end(), more.begin(), more.end());
}

AnfNodePtrList NewInputs(Emitter &graph, size_t count) {
  AnfNodePtrList inputs;
  while (inputs.size() < count) inputs.push_back(graph.graph().add_parameter());
  return inputs;
}

AnfNodePtrList ValuesOf(std::span<const Record> records) {
  AnfNodePtrList values;
  for (const Record &record : records) values.push_back(record.value);
  return values;
}

/// The entries of `leaves` whose type can have a gradient.
AnfNodePtrList Continuous(const AnfNodePtrList &leaves, const AbstractBasePtr &type) {
  AnfNodePtrList kept;
  const AbstractBasePtrList types = LeafTypes(type);
  for (size_t i = 0; i < types.size(); ++i) {
    if (ops::IsContinuous(*types[i])) kept.push_back(leaves[i]);
  }
  return kept;
}

}  // namespace

/// One If or While of a sweep.
class Sweep::ControlFlow {
 public:
  ControlFlow(Sweep &outer, const CNode &node, Copy &copy)
      : outer_(outer),
        out_(outer.out_),
        node_(node),
        copy_(copy),
        first_(node.IsApply(prim::kPrimIf) ? 4 : 3),
        arguments_(copy.operands.begin() + static_cast<ptrdiff_t>(first_) - 1, copy.operands.end()),
        state_count_(first_ == 3 ? GetValue<size_t>(node.primitive()->GetAttr("state_count")) : 0) {}

  void RecordIf() {
    std::array branches = {Emitter("then"), Emitter("else")};
    std::array<AnfNodePtrList, 2> outputs;
    std::array<std::vector<Record>, 2> draws;
    for (const size_t side : {0, 1}) {
      Sweep sweep = Enter(side, branches[side], NewInputs(branches[side], arguments_.size()));
      outputs[side] = sweep.Forward(false);
      draws[side] = sweep.draws();
    }
    // Each branch gives the records of both, with empty tensors for the other's.
    std::vector<abstract::AbstractTensorPtr> types;
    for (const size_t side : {0, 1}) {
      for (const Record &record : draws[side]) {
        types.push_back(AnySizes(record.type->dtype(), record.type->dims().size()));
        outputs[side].push_back(record.value);
        outputs[1 - side].push_back(branches[1 - side].Empty(record.type->dtype(), record.type->dims().size()));
      }
    }
    AnfNodePtrList operands = {copy_.operands[0]};
    for (const size_t side : {0, 1}) operands.push_back(NewValueNode(branches[side].Finish(outputs[side])));
    Append(operands, arguments_);
    SplitResults(out_.Keep(Applying("If", std::move(operands))), types);
  }

  void ReverseIf(const AnfNodePtrList &gradient) {
    AnfNodePtrList operands = {copy_.operands[0]};
    size_t next_record = 0;
    for (const size_t side : {0, 1}) {
      Emitter branch(side == 0 ? "then_gradient" : "else_gradient");
      const AnfNodePtrList inputs = NewInputs(branch, arguments_.size());
      const AnfNodePtrList records = NewInputs(branch, copy_.records.size());
      Sweep sweep = Enter(side, branch, inputs);
      sweep.Forward(true, [&](const abstract::AbstractTensor &type, std::span<const Record> users) {
        const AnfNodePtr &record = records[next_record++];
        return Restored(branch, record, branch.Op("onnx.Shape", {record}), type, Known(inputs, users));
      });
      AnfNodePtrList seeds = gradient;
      for (AnfNodePtr &seed : seeds) seed = seed != nullptr ? branch.graph().add_parameter() : nullptr;
      sweep.Reverse(std::move(seeds));
      operands.push_back(NewValueNode(branch.Finish(Gradients(sweep, side, inputs, 0, inputs.size()))));
    }
    Append(operands, arguments_);
    Append(operands, ValuesOf(copy_.records));
    std::ranges::copy_if(gradient, std::back_inserter(operands),
                         [](const AnfNodePtr &given) { return given != nullptr; });
    Distribute(out_.Op("If", std::move(operands)), 0);
  }

  void RecordWhile() {
    Emitter body("body");
    const AnfNodePtrList inputs = NewInputs(body, arguments_.size());
    Sweep sweep = Enter(0, body, inputs);
    AnfNodePtrList outputs = sweep.Forward(false);
    std::vector<Record> records;
    records.reserve(state_count_);
    for (size_t i = 0; i < state_count_; ++i) records.push_back({inputs[i], StateType(i)});
    Append(records, sweep.draws());
    const std::vector<Record> tapes = AppendToTapes(body, records);
    Append(outputs, ValuesOf(tapes));
    // The tapes join the state, which comes before the other arguments.
    AnfNodePtrList parameters = body.graph().parameters();
    const auto at = [&](size_t i) { return parameters.begin() + static_cast<ptrdiff_t>(i); };
    std::rotate(at(state_count_), at(inputs.size()), at(inputs.size() + tapes.size()));
    body.graph().set_parameters(std::move(parameters));

    AnfNodePtrList operands = {copy_.operands[0], NewValueNode(body.Finish(std::move(outputs)))};
    std::vector<abstract::AbstractTensorPtr> types;
    Append(operands, std::span(arguments_).first(state_count_));
    for (const Record &tape : tapes) operands.push_back(out_.Empty(types.emplace_back(tape.type)->dtype(), 1));
    Append(operands, std::span(arguments_).subspan(state_count_));
    SplitResults(out_.Keep(Applying("While", std::move(operands), StateCount(state_count_ + tapes.size()))), types);
  }

  /// A loop over the trips in reverse. Its state is where the trips still to do end in the index, the gradients of the
  /// forward state, and the sums of the gradients of the other arguments.
  void ReverseWhile(const AnfNodePtrList &gradient) {
    AnfNodePtrList state = {out_.Op("onnx.Shape", {copy_.records.back().value})};
    const AnfNodePtrList last = out_.Leaves(copy_.value, node_.abstract());
    for (size_t i = 0; i < state_count_; ++i) {
      if (Varies(i)) state.push_back(gradient[i] != nullptr ? gradient[i] : out_.Filled(0, last[i], StateType(i)));
    }
    for (size_t i = state_count_; i < arguments_.size(); ++i) {
      if (!Varies(i)) continue;
      const AbstractBasePtr &type = ArgumentType(i);
      const AbstractBasePtrList types = LeafTypes(type);
      AnfNodePtrList zeros = out_.Leaves(arguments_[i], type);
      for (size_t leaf = 0; leaf < zeros.size(); ++leaf) zeros[leaf] = out_.Filled(0, zeros[leaf], types[leaf]);
      Append(state, Continuous(zeros, type));
    }
    AnfNodePtrList operands = {out_.Op("Greater", {state[0], Emitter::Ints({0})}),
                               NewValueNode(BackwardTrip(state.size()))};
    Append(operands, state);
    Append(operands, arguments_);
    Append(operands, ValuesOf(copy_.records));
    Distribute(out_.Op("While", std::move(operands), StateCount(state.size())), 1);
  }

 private:
  static AttrMap StateCount(size_t count) { return {{"state_count", MakeValue(static_cast<int64_t>(count))}}; }

  FuncGraphPtr Subgraph(size_t side) const { return GetValueNode<FuncGraphPtr>(node_.input(2 + side)); }
  const AbstractBasePtr &ArgumentType(size_t i) const { return node_.input(first_ + i)->abstract(); }

  abstract::AbstractTensorPtr StateType(size_t i) const {
    auto type = Subgraph(0)->parameters()[i]->abstract()->cast<abstract::AbstractTensorPtr>();
    if (!type->has_rank()) throw NoGradient(node_, "the rank of its state must be known");
    return type;
  }

  /// A state that starts as a constant may vary after a trip.
  bool Varies(size_t i) const {
    return i < state_count_ ? ops::IsContinuous(*ArgumentType(i)) : outer_.CopyOf(node_.input(first_ + i)).active;
  }

  Sweep Enter(size_t side, Emitter &graph, const AnfNodePtrList &values) const {
    Sweep sweep(*Subgraph(side), graph, outer_.context_);
    for (size_t i = 0; i < values.size(); ++i) sweep.Bind(Subgraph(side)->parameters()[i], values[i], Varies(i));
    return sweep;
  }

  /// `others`, and the tensors among `inputs`, which stand for the node's arguments.
  std::vector<Record> Known(const AnfNodePtrList &inputs, std::span<const Record> others = {}) const {
    std::vector<Record> known(others.begin(), others.end());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (auto type = ArgumentType(i)->cast<abstract::AbstractTensorPtr>())
        known.push_back({inputs[i], std::move(type)});
    }
    return known;
  }

  /// The gradients of the arguments from `first` to before `end` that vary.
  AnfNodePtrList Gradients(Sweep &sweep, size_t side, const AnfNodePtrList &values, size_t first, size_t end) const {
    AnfNodePtrList gradients;
    for (size_t i = first; i < end; ++i) {
      if (!Varies(i)) continue;
      const AnfNode &input = *Subgraph(side)->parameters()[i];
      Append(gradients, Continuous(sweep.GradientOf(input, values[i], input.abstract()), input.abstract()));
    }
    return gradients;
  }

  FuncGraphPtr BackwardTrip(size_t state_size) const {
    Emitter body("body_gradient");
    const AnfNodePtrList state = NewInputs(body, state_size);
    const AnfNodePtrList arguments = NewInputs(body, arguments_.size());
    // The length of a row is known only once the trip has been read.
    const CNodePtr row = body.Op("Sub", {state[0], state[0]});
    TapeReader tapes(body, NewInputs(body, copy_.records.size()), row);
    AnfNodePtrList values = arguments;
    for (size_t i = 0; i < state_count_; ++i) values[i] = tapes.Next(*StateType(i), Known(arguments));
    Sweep sweep = Enter(0, body, values);
    sweep.Forward(true, [&](const abstract::AbstractTensor &type, std::span<const Record> users) {
      return tapes.Next(type, Known(arguments, users));
    });
    row->set_input(2, Emitter::Ints({tapes.width()}));

    size_t next = 1;
    AnfNodePtrList seeds = {nullptr};
    for (size_t i = 0; i < state_count_; ++i) seeds.push_back(Varies(i) ? state[next++] : nullptr);
    sweep.Reverse(std::move(seeds));
    AnfNodePtrList outputs = {body.Op("Greater", {row, Emitter::Ints({0})}), row};
    Append(outputs, Gradients(sweep, 0, values, 0, state_count_));
    for (const AnfNodePtr &part : Gradients(sweep, 0, values, state_count_, values.size())) {
      outputs.push_back(body.Op("Add", {state[next++], part}));
    }
    return body.Finish(std::move(outputs));
  }

  /// Takes apart a tuple of the leaves of the node's result, followed by records.
  void SplitResults(const AnfNodePtr &tuple, const std::vector<abstract::AbstractTensorPtr> &record_types) {
    AnfNodePtrList leaves(LeafTypes(node_.abstract()).size());
    size_t next = 0;
    for (AnfNodePtr &leaf : leaves) leaf = out_.Item(tuple, next++);
    std::span<const AnfNodePtr> remaining(leaves);
    copy_.value = out_.Assemble(remaining, node_.abstract());
    for (const abstract::AbstractTensorPtr &type : record_types)
      copy_.records.push_back({out_.Item(tuple, next++), type});
    outer_.context_.record_types[&node_] = record_types;
  }

  /// Hands the items of `tuple` from `next` on to the arguments that vary.
  void Distribute(const AnfNodePtr &tuple, size_t next) {
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (!Varies(i)) continue;
      const AbstractBasePtrList types = LeafTypes(ArgumentType(i));
      AnfNodePtrList gradient = out_.Leaves(arguments_[i], ArgumentType(i));
      for (size_t leaf = 0; leaf < types.size(); ++leaf) {
        // Inference may have lost sizes on the way through the sub-graph.
        gradient[leaf] = ops::IsContinuous(*types[leaf])
                           ? out_.Op("Reshape", {out_.Item(tuple, next++), out_.Op("onnx.Shape", {gradient[leaf]})})
                           : nullptr;
      }
      outer_.Accumulate(node_.input(first_ + i), gradient);
    }
  }

  Sweep &outer_;
  Emitter &out_;
  const CNode &node_;
  Copy &copy_;
  /// The position of the first argument among the node's inputs.
  size_t first_;
  AnfNodePtrList arguments_;
  size_t state_count_;
};

void Sweep::RecordControlFlow(const CNode &node, Copy &copy) {
  ControlFlow flow(*this, node, copy);
  node.IsApply(prim::kPrimIf) ? flow.RecordIf() : flow.RecordWhile();
}

void Sweep::ReverseControlFlow(const CNode &node, const AnfNodePtrList &gradient) {
  ControlFlow flow(*this, node, copies_[&node]);
  node.IsApply(prim::kPrimIf) ? flow.ReverseIf(gradient) : flow.ReverseWhile(gradient);
}

}  // namespace mindspore::compiler
