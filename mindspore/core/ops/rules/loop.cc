// Rules of ONNX's loops.

#include "abstract/containers.h"
#include "ops/loop_analysis.h"
#include "ops/rules/common.h"
#include "ops/scan_layout.h"

namespace mindspore::ops {
namespace {

using abstract::AbstractTensor;
using Sequence = abstract::AbstractTensorSequence;

AbstractBasePtr ScalarOf(TypeId dtype, std::optional<Dim> value) {
  return std::make_shared<AbstractTensor>(dtype, abstract::Shape(),
                                          value ? std::optional(Contents{Element{*value}}) : std::nullopt);
}

const AbstractTensor &TensorOf(const AbstractBasePtr &value, std::string_view what) {
  const auto *tensor = value->as<AbstractTensor>();
  if (tensor == nullptr) throw TypeError(fmt::format("{} must be a tensor, but is {}", what, *value));
  return *tensor;
}

/// Removes as many arguments from the front as the attribute says, and gives them.
AbstractBasePtrList Take(const Inference &op, AbstractBasePtrList &arguments, std::string_view attr) {
  const auto count = op.Attr<int64_t>(attr);
  op.Check(0 <= count && count <= std::ssize(arguments), "the attribute {} is {}, but there are {} left", attr, count,
           Counted(arguments.size(), "argument"));
  AbstractBasePtrList taken(arguments.begin(), arguments.begin() + count);
  arguments.erase(arguments.begin(), arguments.begin() + count);
  return taken;
}

void Extend(AbstractBasePtrList &list, const AbstractBasePtrList &more) {
  list.insert(list.end(), more.begin(), more.end());
}

/// The number of trips that operand 0 allows. Nothing for one so large that exporters use it to mean no limit.
std::optional<Dim> TripLimit(Inference &op) {
  constexpr int64_t kEndless = int64_t{1} << 62;
  if (!op.Has(0)) return std::nullopt;
  op.RequireOneElement(0);
  if (op.Tensor(0).contents() == nullptr) return op.Fresh();
  const Dim limit = op.Size(0);
  return limit.range().lo >= kEndless ? std::nullopt : std::optional(op.Simplify(Max(limit, 0)));
}

/// The elements of item `i` of all trips, if they are known.
std::optional<Contents> StackedContents(const LoopOutcome &outcome, size_t i, size_t axis, bool backwards) {
  const AbstractTensor &first = *outcome.items[i]->as<AbstractTensor>();
  if (first.contents() == nullptr || outcome.trips != std::ssize(outcome.unrolled) || outcome.unrolled.empty() ||
      !abstract::TracksContents(first.dtype(), std::ssize(*first.contents()) * outcome.trips.value())) {
    return std::nullopt;
  }
  const size_t trips = outcome.unrolled.size();
  const size_t run = Product(first.dims().subspan(axis)).value();
  Contents stacked(trips * first.contents()->size());
  for (size_t trip = 0; trip < trips; ++trip) {
    const Contents *item =
      TensorOf(outcome.unrolled[backwards ? trips - 1 - trip : trip][i], "a scan output").contents();
    if (item == nullptr) return std::nullopt;
    for (size_t k = 0; k < item->size(); ++k) stacked[(k / run * trips + trip) * run + k % run] = (*item)[k];
  }
  return stacked;
}

void SetResults(Inference &op, const LoopOutcome &outcome, Dim length, std::span<const ScanAxis> walks) {
  AbstractBasePtrList results = outcome.state;
  for (size_t i = 0; i < outcome.items.size(); ++i) {
    const AbstractTensor &item = TensorOf(outcome.items[i], "a scan output");
    if (!item.has_rank()) {
      results.push_back(std::make_shared<AbstractTensor>(item.dtype(), abstract::Shape::UnknownRank()));
      continue;
    }
    DimVector dims(item.dims().begin(), item.dims().end());
    const size_t axis = op.Axis(walks[i].axis, dims.size() + 1);
    dims.insert(dims.begin() + axis, length);
    results.push_back(std::make_shared<AbstractTensor>(
      item.dtype(), abstract::Shape(std::move(dims)),
      length == outcome.trips ? StackedContents(outcome, i, axis, walks[i].backwards) : std::nullopt));
  }
  op.SetResult(std::make_shared<abstract::AbstractTuple>(std::move(results)));
}

/// The slice of `x` that a scan takes after `count` others.
AbstractBasePtr SliceOf(const Inference &op, const AbstractTensor &x, ScanAxis walk, std::optional<int64_t> count) {
  if (!x.has_rank()) return std::make_shared<AbstractTensor>(x.dtype(), abstract::Shape::UnknownRank());
  const size_t axis = op.Axis(walk.axis, x.dims().size());
  DimVector dims(x.dims().begin(), x.dims().end());
  dims.erase(dims.begin() + axis);
  std::optional<Contents> contents;
  if (x.contents() != nullptr && count && *count < x.dims()[axis].value()) {
    const size_t length = x.dims()[axis].value();
    const size_t run = Product(x.dims().subspan(axis + 1)).value();
    const size_t position = walk.backwards ? length - 1 - *count : *count;
    contents.emplace();
    for (size_t k = 0; k < x.contents()->size(); ++k) {
      if (k / run % length == position) contents->push_back((*x.contents())[k]);
    }
  }
  return std::make_shared<AbstractTensor>(x.dtype(), abstract::Shape(std::move(dims)), std::move(contents));
}

Dim ScanLength(Inference &op, const AbstractBasePtrList &inputs, std::span<const ScanAxis> walks) {
  std::optional<Dim> length;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const AbstractTensor &input = TensorOf(inputs[i], "a scan input");
    if (!input.has_rank()) continue;
    const Dim size = input.dims()[op.Axis(walks[i].axis, input.dims().size())];
    length = length ? op.Unify(*length, size, "the scan inputs must have one length, but have {} and {}", *length, size)
                    : size;
  }
  return length ? op.Simplify(*length) : op.Fresh();
}

/// The sequences that a SequenceMap walks along.
class MappedSequences {
 public:
  MappedSequences(Inference &op, AbstractBasePtrList inputs) : op_(op), inputs_(std::move(inputs)) {
    if (!inputs_[0]->isa<Sequence>() && !abstract::IsUnknown(*inputs_[0])) {
      throw TypeError(fmt::format("sequence must be a sequence of tensors, but is {}", *inputs_[0]));
    }
    for (size_t i = 0; i < op.size(); ++i)
      op.Operand(i)->MapDims([this](Dim dim) { return outside_.emplace_back(dim); });
  }

  Dim Length() const {
    std::optional<Dim> length;
    for (const AbstractBasePtr &input : inputs_) {
      if (!input->isa<Sequence>()) continue;
      const Dim own = input->as<Sequence>()->length();
      length =
        length ? op_.Unify(*length, own, "the sequences must have one length, but have {} and {}", *length, own) : own;
    }
    return length ? op_.Simplify(*length) : op_.Fresh();
  }

  AbstractBasePtrList ItemsAt(std::optional<Dim> position) {
    AbstractBasePtrList items = inputs_;
    for (AbstractBasePtr &item : items) {
      if (const auto *sequence = item->as<Sequence>()) item = ItemAt(*sequence, position);
    }
    return items;
  }

  /// A sequence of tensors that are each like `item`, which the body gives for any position.
  AbstractBasePtr Of(const AbstractTensor &item, Dim length) const {
    Sequence::Axes axes = Sequence::AxesLike(item);
    for (size_t i = 0; axes && i < axes->size(); ++i) {
      const Dim size = item.dims()[i];
      if (!size.depends_on_data() || std::ranges::find(outside_, size) != outside_.end()) continue;
      const auto source = std::ranges::find(ragged_, size, &RaggedAxis::first);
      (*axes)[i] = source != ragged_.end() ? source->second : Sequence::Axis();
    }
    return std::make_shared<Sequence>(item.dtype(), length, std::move(axes));
  }

 private:
  /// The symbol that stands for the size of one tensor along an axis on which they differ.
  using RaggedAxis = std::pair<Dim, Sequence::Axis>;

  AbstractBasePtr ItemAt(const Sequence &sequence, std::optional<Dim> position) {
    if (const AbstractBasePtrList *items = sequence.items();
        items != nullptr && position && position->is_static() && position->value() < std::ssize(*items)) {
      return (*items)[position->value()];
    }
    const abstract::AbstractTensorPtr item = sequence.AnyItem([this] { return op_.Fresh(); });
    const Sequence::Axes axes = sequence.axes();
    for (size_t i = 0; axes && i < axes->size(); ++i) {
      if (!(*axes)[i].size) ragged_.emplace_back(item->dims()[i], (*axes)[i]);
    }
    return item;
  }

  Inference &op_;
  AbstractBasePtrList inputs_;
  DimVector outside_;
  std::vector<RaggedAxis> ragged_;
};

}  // namespace

void InferLoop(Inference &op) {
  AbstractBasePtrList outside = OperandsFrom(op, 3);
  CountedLoop loop{
    .body = GraphOperand(op, 1),
    .limit = TripLimit(op),
    .may_start = op.Has(2) ? TruthOperand(op, 2) : 1,
    .stop = op.Has(2) || !op.Has(0) ? CountedLoop::Stop::kOnCondition : CountedLoop::Stop::kPerhapsOnCondition,
    .state = Take(op, outside, "state_count")};
  loop.arguments = [&](std::optional<Dim> count, const AbstractBasePtrList &state) {
    AbstractBasePtrList arguments = {ScalarOf(kNumberTypeInt64, count), ScalarOf(kNumberTypeBool, Dim(1))};
    Extend(arguments, state);
    Extend(arguments, outside);
    return arguments;
  };
  const std::optional<LoopOutcome> outcome = AnalyzeLoop(op, loop);
  if (!outcome) return op.SetResult(AbstractTensor::Unknown());
  SetResults(op, *outcome, outcome->trips, std::vector<ScanAxis>(outcome->items.size()));
}

void InferScan(Inference &op) {
  AbstractBasePtrList outside = OperandsFrom(op, 2);
  CountedLoop loop{.body = GraphOperand(op, 1), .keeps_shapes = true, .state = Take(op, outside, "state_count")};
  for (const AbstractBasePtr &state : loop.state) TensorOf(state, "the state");
  PositiveAttr(op, "num_scan_inputs");
  const AbstractBasePtrList inputs = Take(op, outside, "num_scan_inputs");
  const std::vector<ScanAxis> walks = ScanAxes(op.op(), "input", inputs.size());
  const Dim length = ScanLength(op, inputs, walks);
  loop.limit = length;
  if (op.Has(0)) {
    op.RequireOneElement(0);
    loop.limit = op.Fresh();
  }
  loop.arguments = [&](std::optional<Dim> count, const AbstractBasePtrList &state) {
    AbstractBasePtrList arguments = state;
    for (size_t i = 0; i < inputs.size(); ++i) {
      arguments.push_back(
        SliceOf(op, *inputs[i]->as<AbstractTensor>(), walks[i],
                count && count->is_static() && !op.Has(0) ? std::optional(count->value()) : std::nullopt));
    }
    Extend(arguments, outside);
    return arguments;
  };
  const std::optional<LoopOutcome> outcome = AnalyzeLoop(op, loop);
  if (!outcome) return op.SetResult(AbstractTensor::Unknown());
  SetResults(op, *outcome, length, ScanAxes(op.op(), "output", outcome->items.size()));
}

void InferSequenceMap(Inference &op) {
  AbstractBasePtrList outside = OperandsFrom(op, 2);
  AbstractBasePtrList inputs = {op.Operand(0)};
  Extend(inputs, Take(op, outside, "input_count"));
  MappedSequences sequences(op, std::move(inputs));
  const Dim length = sequences.Length();
  CountedLoop loop{.body = GraphOperand(op, 1), .limit = length, .stacks_items = false};
  loop.arguments = [&](std::optional<Dim> count, const AbstractBasePtrList & /*state*/) {
    AbstractBasePtrList arguments = sequences.ItemsAt(count);
    Extend(arguments, outside);
    return arguments;
  };
  const std::optional<LoopOutcome> outcome = AnalyzeLoop(op, loop);
  if (!outcome) return op.SetResult(AbstractTensor::Unknown());

  AbstractBasePtrList results(outcome->items.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const AbstractTensor &item = TensorOf(outcome->items[i], "a result of body");
    AbstractBasePtrList each(outcome->unrolled.size());
    std::ranges::transform(outcome->unrolled, each.begin(), [i](const AbstractBasePtrList &trip) { return trip[i]; });
    results[i] = each.empty() ? sequences.Of(item, length) : std::make_shared<Sequence>(item.dtype(), std::move(each));
  }
  op.SetResult(std::make_shared<abstract::AbstractTuple>(std::move(results)));
}

}  // namespace mindspore::ops
