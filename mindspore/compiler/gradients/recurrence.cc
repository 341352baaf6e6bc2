// For each direction, one loop collects the state before every step, and another goes back over them. The gradient of
// a step comes from the rules of its ops. Both loops only append, so their cost is linear in the steps.

#include "compiler/gradients/recurrence.h"

#include "compiler/check.h"
#include "kernels/scalar_types.h"
#include "ops/gradients/recurrent.h"
#include "ops/op_tape.h"
#include "symbolic/context.h"

namespace mindspore::compiler {
namespace {

using ops::Ref;

AnfNodePtr ScalarInt(Emitter &out, int64_t value) {
  return out.Op("Reshape", {Emitter::Ints({value}), Emitter::Ints({})});
}

AnfNodePtr SliceAt(Emitter &out, const AnfNodePtr &value, const AnfNodePtr &index, int64_t axis) {
  return out.Op("Gather", {value, index, ScalarInt(out, axis)});
}

AnfNodePtr NoRowsLike(Emitter &out, const AnfNodePtr &row_sizes, TypeId dtype) {
  return out.Op("Reshape", {out.Empty(dtype, 1), out.Op("Concat", {Emitter::Ints({0}), row_sizes})});
}

AnfNodePtr WithRow(Emitter &out, const AnfNodePtr &rows, const AnfNodePtr &row) {
  return out.Op("Concat", {rows, out.Op("onnx.Unsqueeze", {row, Emitter::Ints({0})})});
}

/// Ops that are noted on a tape, and become nodes of `out` as they are asked for.
struct NodeTape {
  NodeTape(Emitter &out, const CNode &origin, const symbolic::ContextPtr &context)
      : builder(*origin.primitive(), [&out](AnfNodePtrList inputs) { return out.Add(std::move(inputs)); }),
        tape(builder, context) {}

  Ref Given(const AnfNodePtr &node, const AbstractBasePtr &type) { return tape.Given(builder.RefTo(node), type, true); }
  AnfNodePtr NodeOf(Ref value) { return builder.NodeOf(tape.Built(value)); }
  void Seed(Ref value, const AnfNodePtr &gradient) {
    tape.Accumulate(value, tape.Given(builder.RefTo(gradient), tape.TypeOf(value), false));
  }
  AnfNodePtr GradientOf(Ref value) {
    const std::optional<Ref> gradient = tape.BuiltGradient(value);
    return gradient ? builder.NodeOf(*gradient) : nullptr;
  }

  NodeBuilder builder;
  ops::OpTape tape;
};

/// A While that makes a given number of trips. Its body takes what it needs from outside by `Carry` and `Read`.
class CountedLoop {
 public:
  CountedLoop(Emitter &out, const CNode &origin, const AnfNodePtr &trips) : out_(out), body_("step") {
    body_.set_origin(&origin);
    trips_ = trips;
    trip_ = Carry(ScalarInt(out, 0));
    inner_trips_ = Read(trips);
  }

  Emitter &body() { return body_; }
  /// Counted from 0, or down to it.
  AnfNodePtr Trip(bool downwards) {
    return downwards ? body_.Op("Sub", {body_.Op("Sub", {inner_trips_, ScalarInt(body_, 1)}), trip_}) : trip_;
  }
  AnfNodePtr Carry(const AnfNodePtr &first) { return Pass(state_, first); }
  AnfNodePtr Read(const AnfNodePtr &value) { return Pass(arguments_, value); }

  /// Takes the next value of all that is carried, and gives the last ones.
  AnfNodePtrList Finish(AnfNodePtrList next) {
    const size_t count = next.size();
    const AnfNodePtr done = body_.Op("Add", {trip_, ScalarInt(body_, 1)});
    next.insert(next.begin(), {body_.Op("Less", {done, inner_trips_}), done});
    AnfNodePtrList parameters;
    AnfNodePtrList operands;
    for (const Passed *list : {&state_, &arguments_}) {
      for (const auto &[outside, inside] : *list) {
        operands.push_back(outside);
        parameters.push_back(inside);
      }
    }
    body_.graph().set_parameters(std::move(parameters));
    operands.insert(operands.begin(),
                    {out_.Op("Greater", {trips_, ScalarInt(out_, 0)}), NewValueNode(body_.Finish(std::move(next)))});
    const AnfNodePtr loop = out_.Op("While", std::move(operands), {{"state_count", MakeValue(std::ssize(state_))}});
    AnfNodePtrList last;
    while (last.size() < count) last.push_back(out_.Item(loop, last.size() + 1));
    return last;
  }

 private:
  using Passed = std::vector<std::pair<AnfNodePtr, AnfNodePtr>>;

  AnfNodePtr Pass(Passed &list, const AnfNodePtr &outside) {
    return list.emplace_back(outside, body_.graph().add_parameter()).second;
  }

  Emitter &out_;
  Emitter body_;
  Passed state_;
  Passed arguments_;
  AnfNodePtr trips_;
  AnfNodePtr inner_trips_;
  AnfNodePtr trip_;
};

symbolic::ContextPtr ContextOfOperands(const CNode &node) {
  for (const AnfNodePtr &operand : std::span(node.inputs()).subspan(1)) {
    const abstract::AbstractTensor *type = TensorTypeOf(*operand);
    if (symbolic::ContextPtr context = type != nullptr ? symbolic::ContextOf(type->dims()) : nullptr) return context;
  }
  return nullptr;
}

class RecurrenceSweep {
 public:
  RecurrenceSweep(Emitter &out, const CNode &node, const AnfNodePtrList &operands)
      : out_(out),
        node_(node),
        op_(*node.primitive(), *OpOf(node)),
        step_axis_(op_.Attr<bool>("layout") ? 1 : 0),
        context_(ContextOfOperands(node)),
        outer_(out, node, context_),
        given_(operands.size()),
        inputs_(operands.size()) {
    ops::Expansion casts(op_, {}, outer_.tape);
    for (size_t i = 0; i < operands.size(); ++i) {
      const AbstractBasePtr &type = node.input(i + 1)->abstract();
      const auto *tensor = type->as<abstract::AbstractTensor>();
      if (tensor == nullptr) continue;
      const Ref value = given_[i].emplace(outer_.Given(operands[i], type));
      // Halves are converted around the whole layer, as they are when it runs.
      inputs_[i] =
        kernels::kHalfTypes.contains(tensor->dtype())
          ? ops::Expansion::Input{casts.Cast(value, kNumberTypeFloat32), kNumberTypeFloat32, tensor->dims().size()}
          : ops::Expansion::Input{value, tensor->dtype(), tensor->dims().size()};
    }
    steps_ = SliceAt(out, out.Op("onnx.Shape", {operands[0]}), ScalarInt(out, step_axis_), 0);
  }

  AnfNodePtrList Gradients(const AnfNodePtrList &seeds) {
    ops::Expansion layer(op_, inputs_, outer_.tape);
    std::vector<ops::RecurrentDirection> directions;
    directions.reserve(static_cast<size_t>(ops::DirectionCount(op_)));
    for (int64_t i = 0; i < ops::DirectionCount(op_); ++i) directions.push_back(ops::DirectionOf(layer, i));
    for (const ops::RecurrentDirection &direction : directions) {
      AnfNodePtrList own(1 + direction.state.size());
      for (size_t i = 0; i < seeds.size(); ++i) {
        if (seeds[i] == nullptr) continue;
        const AnfNodePtr seed =
          SliceAt(out_, seeds[i], ScalarInt(out_, direction.index), step_axis_ + (i == 0 ? 1 : 0));
        own[i] = out_.Op("Cast", {seed, NewValueNode(TypeIdToType(dtype()))});
      }
      GoBack(direction, History(direction), own);
    }
    outer_.tape.Reverse();
    AnfNodePtrList gradients;
    for (const std::optional<Ref> &operand : given_)
      gradients.push_back(operand ? outer_.GradientOf(*operand) : nullptr);
    return gradients;
  }

 private:
  TypeId dtype() const { return inputs_[0].dtype; }
  AnfNodePtr SizesOf(Ref value) { return out_.Op("onnx.Shape", {outer_.NodeOf(value)}); }
  AnfNodePtr ZerosLike(Ref value) { return out_.Filled(0, outer_.NodeOf(value), outer_.tape.TypeOf(value)); }

  /// Notes the step at `place` on `inner`. `now` gets what it reads there, and the result is that of `RecurrentStep`.
  std::vector<Ref> Step(CountedLoop &loop, NodeTape &inner, ops::RecurrentDirection &now, const AnfNodePtrList &state,
                        const AnfNodePtr &place) {
    const auto read = [&](Ref value) {
      return inner.Given(loop.Read(outer_.NodeOf(value)), outer_.tape.TypeOf(value));
    };
    const DimSpan dims = outer_.tape.TypeOf(now.from_x)->as<abstract::AbstractTensor>()->dims();
    now.from_x = inner.Given(
      SliceAt(loop.body(), loop.Read(outer_.NodeOf(now.from_x)), place, step_axis_),
      std::make_shared<abstract::AbstractTensor>(dtype(), abstract::Shape(DimVector{dims[1 - step_axis_], dims[2]})));
    for (size_t i = 0; i < state.size(); ++i) now.state[i] = inner.Given(state[i], outer_.tape.TypeOf(now.state[i]));
    std::ranges::transform(now.weights, now.weights.begin(), read);
    std::vector<ops::Expansion::Input> inputs = inputs_;
    if (given_.size() > ops::kLengthsOperand && given_[ops::kLengthsOperand]) {
      inputs[ops::kLengthsOperand].value = read(inputs[ops::kLengthsOperand].value);
    }
    ops::Expansion layer(op_, std::move(inputs), inner.tape);
    const auto index = std::make_shared<abstract::AbstractTensor>(kNumberTypeInt64, abstract::Shape(DimVector()));
    return ops::RecurrentStep(layer, now, layer.Cast(inner.Given(place, index), kNumberTypeInt32));
  }

  /// For each part of the state, its value before each step, in the order in which the steps are made.
  AnfNodePtrList History(ops::RecurrentDirection now) {
    CountedLoop loop(out_, node_, steps_);
    AnfNodePtrList next;
    AnfNodePtrList state;
    for (const Ref part : now.state) next.push_back(loop.Carry(NoRowsLike(out_, SizesOf(part), dtype())));
    for (const Ref part : now.state) state.push_back(loop.Carry(outer_.NodeOf(part)));
    for (size_t i = 0; i < state.size(); ++i) next[i] = WithRow(loop.body(), next[i], state[i]);
    NodeTape inner(loop.body(), node_, context_);
    const std::vector<Ref> results = Step(loop, inner, now, state, loop.Trip(ops::RunsBackward(op_, now.index)));
    for (const Ref part : std::span(results).subspan(1)) next.push_back(inner.NodeOf(part));
    AnfNodePtrList history = loop.Finish(std::move(next));
    history.resize(state.size());
    return history;
  }

  /// Hands gradients to the parts of `direction`. `seeds` are those of its outputs, and then of its last state.
  void GoBack(const ops::RecurrentDirection &direction, const AnfNodePtrList &history, const AnfNodePtrList &seeds) {
    CountedLoop loop(out_, node_, steps_);
    Emitter &body = loop.body();
    const bool backward = ops::RunsBackward(op_, direction.index);
    const AnfNodePtr place = loop.Trip(!backward);
    AnfNodePtrList state;
    for (const AnfNodePtr &rows : history) state.push_back(SliceAt(body, loop.Read(rows), loop.Trip(true), 0));
    NodeTape inner(body, node_, context_);
    ops::RecurrentDirection now = direction;
    const std::vector<Ref> results = Step(loop, inner, now, state, place);
    if (seeds[0] != nullptr) inner.Seed(results[0], SliceAt(body, loop.Read(seeds[0]), place, step_axis_));
    for (size_t i = 1; i < results.size(); ++i) {
      inner.Seed(results[i], loop.Carry(seeds[i] != nullptr ? seeds[i] : ZerosLike(direction.state[i - 1])));
    }
    inner.tape.Reverse();

    AnfNodePtrList next;
    for (const Ref part : now.state) next.push_back(inner.GradientOf(part));
    for (size_t i = 0; i < now.weights.size(); ++i) {
      const AnfNodePtr sum = loop.Carry(ZerosLike(direction.weights[i]));
      const AnfNodePtr term = inner.GradientOf(now.weights[i]);
      next.push_back(term != nullptr ? body.Op("Add", {sum, term}) : sum);
    }
    const auto sizes_by = [&](const std::vector<int64_t> &axes) {
      return SliceAt(out_, SizesOf(direction.from_x), Emitter::Ints(axes), 0);
    };
    const AnfNodePtr rows = loop.Carry(NoRowsLike(out_, sizes_by({1 - step_axis_, 2}), dtype()));
    next.push_back(WithRow(body, rows, inner.GradientOf(now.from_x)));
    const AnfNodePtrList last = loop.Finish(std::move(next));

    size_t position = 0;
    for (const std::vector<Ref> *parts : {&direction.state, &direction.weights}) {
      // Inference may have lost sizes on the way through the loop.
      for (const Ref part : *parts) outer_.Seed(part, out_.Op("Reshape", {last[position++], SizesOf(part)}));
    }
    AnfNodePtr by_step = out_.Op("Reshape", {last.back(), sizes_by({step_axis_, 1 - step_axis_, 2})});
    if (!backward) by_step = out_.Op("ReverseV2", {by_step}, {{"axis", MakeValue(std::vector<int64_t>{0})}});
    outer_.Seed(direction.from_x,
                step_axis_ == 0 ? by_step : out_.Op("Transpose", {by_step, Emitter::Ints({1, 0, 2})}));
  }

  Emitter &out_;
  const CNode &node_;
  const ops::BoundOp op_;
  const int64_t step_axis_;
  const symbolic::ContextPtr context_;
  /// What is done once for all steps.
  NodeTape outer_;
  /// The operands on that tape, and the same as the steps see them.
  std::vector<std::optional<Ref>> given_;
  std::vector<ops::Expansion::Input> inputs_;
  AnfNodePtr steps_;
};

}  // namespace

bool IsTypedRecurrence(const CNode &node) {
  return ops::IsRecurrent(*OpOf(node)) &&
         std::ranges::all_of(std::span(node.inputs()).subspan(1), [](const AnfNodePtr &operand) {
           const abstract::AbstractTensor *type = TensorTypeOf(*operand);
           return type == nullptr || (type->has_rank() && type->dtype() != kTypeUnknown);
         });
}

AnfNodePtrList RecurrenceGradients(Emitter &out, const CNode &node, const AnfNodePtrList &operands,
                                   const AnfNodePtrList &seeds) {
  return RecurrenceSweep(out, node, operands).Gradients(seeds);
}

}  // namespace mindspore::compiler
