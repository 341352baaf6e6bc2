#include "runtime/loops.h"

#include "abstract/containers.h"
#include "kernels/copy.h"
#include "ops/scan_layout.h"
#include "runtime/containers.h"
#include "runtime/program.h"
#include "utils/text.h"
#include "utils/work.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::AxisIndex;
using kernels::Extents;
using Arrays = std::vector<Array>;

Array Truth() {
  Array truth = Array::Empty(kNumberTypeBool, {});
  *truth.data<bool>() = true;
  return truth;
}

Array SliceOf(const Array &x, ops::ScanAxis walk, int64_t count) {
  const size_t axis = AxisIndex(walk.axis, x.rank());
  Extents shape = x.shape();
  shape.erase(shape.begin() + axis);
  return kernels::Duplicate(x.Sliced(axis, walk.backwards ? x.shape()[axis] - 1 - count : count, 1)).Reshaped(shape);
}

size_t CheckedAxis(int64_t axis, size_t rank) {
  if (axis < -static_cast<int64_t>(rank) || axis >= static_cast<int64_t>(rank)) {
    throw ValueError(fmt::format("axis {} is out of range for rank {}", axis, rank));
  }
  return AxisIndex(axis, rank);
}

class LoopRun {
 public:
  LoopRun(const Step &step, const symbolic::Bindings &sizes, kernels::MemoryManager &memory)
      : step_(step),
        op_(*step.loop.op),
        sizes_(sizes),
        memory_(memory),
        state_count_(op_.HasAttr("state_count") ? op_.Attr<int64_t>("state_count") : 0) {
    auto input = step.inputs.begin();
    if (step.loop.has_limit) {
      const Array &limit = (*input++)->array;
      if (limit.size() != 1) throw ValueError(fmt::format("the trip count is {}, but must have one element", limit));
      limit_ = limit.ToVector<int64_t>()[0];
    }
    if (step.loop.has_condition) again_ = Holds((*input++)->array);
    std::transform(input, step.inputs.end(), std::back_inserter(arguments_), std::mem_fn(&Slot::array));
    items_.resize(step.outputs.size() - state_count_);
  }

  Arrays While() && {
    while (again_) {
      Arrays results = Trip();
      again_ = Holds(results[0]);
      Keep(std::span(results).subspan(1), 0);
    }
    return Results(0, {}, 0);
  }

  Arrays Loop() && {
    const bool obeys_body = step_.loop.has_condition || !limit_;
    arguments_.insert(arguments_.begin(), {Array(), Truth()});
    while (again_ && (!limit_ || trips_ < *limit_)) {
      arguments_[0] = Array::Of<int64_t>({}, {trips_});
      Arrays results = Trip();
      again_ = !obeys_body || Holds(results[0]);
      Keep(std::span(results).subspan(1), 2);
    }
    return Results(2, std::vector<ops::ScanAxis>(items_.size()), trips_);
  }

  Arrays Scan() && {
    const auto walks = ops::ScanAxes(op_, "input", op_.Attr<int64_t>("num_scan_inputs"));
    Arrays inputs(arguments_.begin() + state_count_, arguments_.begin() + state_count_ + std::ssize(walks));
    const auto length_of = [&](size_t i) { return inputs[i].shape()[CheckedAxis(walks[i].axis, inputs[i].rank())]; };
    const int64_t length = length_of(0);
    const int64_t used = limit_.value_or(length);
    if (used < 0 || used > length) {
      throw ValueError(fmt::format("a sequence's length is {}, but must be from 0 to {}", used, length));
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (length_of(i) != length) {
        throw ValueError(fmt::format("the scan inputs must have one length, but have {} and {}", length, length_of(i)));
      }
      if (walks[i].backwards) inputs[i] = inputs[i].Sliced(AxisIndex(walks[i].axis, inputs[i].rank()), 0, used);
    }
    while (trips_ < used) {
      for (size_t i = 0; i < inputs.size(); ++i) arguments_[state_count_ + i] = SliceOf(inputs[i], walks[i], trips_);
      Arrays results = Trip();
      for (int64_t i = 0; i < state_count_; ++i) {
        if (results[i].shape() == arguments_[i].shape()) continue;
        throw ValueError(
          fmt::format("the state must keep its shape, but one trip turns {} into {}", arguments_[i], results[i]));
      }
      Keep(results, 0);
    }
    return Results(0, ops::ScanAxes(op_, "output", items_.size()), length);
  }

  Arrays SequenceMap() && {
    const Arrays inputs(arguments_.begin(), arguments_.begin() + 1 + op_.Attr<int64_t>("input_count"));
    const Sequence *first = Sequence::Of(inputs[0]);
    if (first == nullptr) throw TypeError("it needs a sequence, but gets " + ValueText(inputs[0]));
    for (const Array &input : inputs) {
      const Sequence *other = Sequence::Of(input);
      if (other == nullptr || other->length() == first->length()) continue;
      throw ValueError(
        fmt::format("the sequences must have one length, but have {} and {}", first->length(), other->length()));
    }
    while (trips_ < first->length()) {
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (const Sequence *sequence = Sequence::Of(inputs[i])) arguments_[i] = sequence->tensors()[trips_];
      }
      Arrays results = Trip();
      Keep(results, 0);
    }
    Arrays results;
    results.reserve(items_.size());
    for (Arrays &tensors : items_) results.push_back(Sequence(std::move(tensors)).Handle());
    return results;
  }

 private:
  Arrays Trip() {
    if (step_.branches[0] == nullptr) throw ValueError("its body cannot run for these sizes");
    if (++trips_ == 1) step_.branches[0]->BeginTrips();
    SafePoint(true);
    return step_.branches[0]->Run(arguments_, sizes_);
  }

  /// Takes the next state and the items. The state starts at `first` among the arguments.
  void Keep(std::span<Array> results, int64_t first) {
    std::move(results.begin(), results.begin() + state_count_, arguments_.begin() + first);
    for (size_t i = 0; i < items_.size(); ++i) items_[i].push_back(std::move(results[state_count_ + i]));
  }

  Arrays Results(int64_t first, std::span<const ops::ScanAxis> walks, int64_t length) {
    Arrays results(arguments_.begin() + first, arguments_.begin() + first + state_count_);
    for (size_t i = 0; trips_ == 0 && i < results.size(); ++i) {
      const AbstractBasePtr &container = step_.outputs[i]->container;
      if (IsEmptyOptional(results[i]) && (container == nullptr || !container->isa<abstract::AbstractOptional>())) {
        throw ValueError("it makes no trip, so its state stays an empty optional");
      }
      results[i] = Retained(results[i], memory_);
    }
    results.reserve(step_.outputs.size());
    for (size_t i = 0; i < items_.size(); ++i) {
      results.push_back(Stacked(items_[i], walks[i], length, *step_.outputs[state_count_ + i]->type));
    }
    return results;
  }

  Array Stacked(const Arrays &items, ops::ScanAxis walk, int64_t length, const abstract::AbstractTensor &type) const {
    // Without a trip, only the inferred type can say what an item would have been.
    Extents shape = items.empty() ? Extents() : items[0].shape();
    for (const Dim size : items.empty() ? type.dims() : DimSpan()) shape.push_back(SizeOf(size));
    if (items.empty() && shape.empty()) return Array::Empty(type.dtype(), {0});
    const size_t axis = CheckedAxis(walk.axis, shape.size() + (items.empty() ? 0 : 1));
    if (!items.empty()) shape.insert(shape.begin() + axis, 1);
    Extents whole = shape;
    whole[axis] = length;
    Array stacked = Array::Empty(type.dtype(), whole);
    if (std::ssize(items) < length) kernels::Fill(stacked, 0);
    for (int64_t trip = 0; const Array &item : items) {
      if (item.shape() != items[0].shape()) {
        throw ValueError(
          fmt::format("a scan output must have one shape on all trips, but changes from {} into {}", items[0], item));
      }
      kernels::Copy(item.Reshaped(shape), stacked.Sliced(axis, walk.backwards ? length - 1 - trip : trip, 1));
      ++trip;
    }
    return stacked;
  }

  /// A size that depends on data is that of an operand, or else nothing has computed it.
  int64_t SizeOf(Dim size) const {
    if (!size.depends_on_data()) return std::max<int64_t>(size.Evaluate(sizes_).value_or(0), 0);
    for (const Slot *input : step_.inputs) {
      const DimSpan dims = input->type->dims();
      const auto found = std::ranges::find(dims, size);
      if (found != dims.end()) return input->array.shape()[found - dims.begin()];
    }
    return 0;
  }

  const Step &step_;
  const ops::BoundOp &op_;
  const symbolic::Bindings &sizes_;
  kernels::MemoryManager &memory_;
  const int64_t state_count_;
  std::optional<int64_t> limit_;
  bool again_ = true;
  int64_t trips_ = 0;
  /// What the body gets on the next trip.
  Arrays arguments_;
  /// For each scan output, what the trips have given.
  std::vector<Arrays> items_;
};

}  // namespace

bool Holds(const Array &condition) {
  if (condition.size() != 1) throw ValueError(fmt::format("the condition is {}, but must have one element", condition));
  return *condition.data<uint8_t>() != 0;
}

Arrays RunLoop(const Step &step, const symbolic::Bindings &sizes, kernels::MemoryManager &memory) {
  const std::string &name = step.loop.op->def().name;
  LoopRun run(step, sizes, memory);
  if (name == "While") return std::move(run).While();
  if (name == "onnx.Loop") return std::move(run).Loop();
  return name == "onnx.Scan" ? std::move(run).Scan() : std::move(run).SequenceMap();
}

}  // namespace mindspore::runtime
