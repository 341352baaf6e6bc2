#include "ops/gradients/recurrent.h"

#include <cctype>
#include <map>

#include "utils/text.h"

namespace mindspore::ops {
namespace {

enum Operand : uint8_t { kX, kW, kR, kBias, kLengths, kInitialH, kInitialC, kPeepholes };

static_assert(kLengths == kLengthsOperand);

/// The reason in attention.toml quotes this.
constexpr int64_t kMaxSteps = 4096;

struct Activation {
  /// Null for `alpha * x + beta`.
  const char *op = nullptr;
  /// The op's attributes, or empty where the parameters scale it from outside.
  std::array<std::string, 2> attrs;
  /// The defaults of as many of `alpha` and `beta` as it takes.
  std::vector<float> parameters;
};

Activation NamedActivation(std::string name) {
  static const std::map<std::string, Activation> kByName = {
    {"relu", {"ReLU"}},
    {"tanh", {"Tanh"}},
    {"sigmoid", {"Sigmoid"}},
    {"softsign", {"Softsign"}},
    {"softplus", {"Softplus"}},
    {"leakyrelu", {"LeakyRelu", {"negative_slope"}, {0.01F}}},
    {"thresholdedrelu", {"onnx.ThresholdedRelu", {"alpha"}, {1}}},
    {"elu", {"Elu", {"alpha"}, {1}}},
    {"affine", {nullptr, {}, {1, 0}}},
    {"scaledtanh", {"Tanh", {}, {1, 1}}},
    {"hardsigmoid", {"onnx.HardSigmoid", {"alpha", "beta"}, {0.2F, 0.5F}}},
  };
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const auto found = kByName.find(name);
  if (found == kByName.end()) throw ValueError(fmt::format("there is no activation called '{}'", Escaped(name)));
  return found->second;
}

/// Those of all directions, which take their parameters from two lists in turn.
std::vector<Activation> Activations(const Expansion &op, const std::vector<std::string> &defaults) {
  std::vector<std::string> names = defaults;
  names.insert(names.end(), defaults.begin(), defaults.end());
  if (op.op().HasAttr("activations")) names = op.Attr<std::vector<std::string>>("activations");
  std::vector<Activation> activations;
  std::ranges::transform(names, std::back_inserter(activations), NamedActivation);
  for (const size_t parameter : {0, 1}) {
    const char *attr = parameter == 0 ? "activation_alpha" : "activation_beta";
    const auto values = op.op().HasAttr(attr) ? op.Attr<std::vector<float>>(attr) : std::vector<float>();
    for (size_t next = 0; Activation & activation : activations) {
      if (parameter < activation.parameters.size() && next < values.size())
        activation.parameters[parameter] = values[next++];
    }
  }
  return activations;
}

bool IsLinearAttention(const BoundOp &op) { return op.def().name == "onnx.LinearAttention"; }

Dim StepCount(const BoundOp &op, const abstract::AbstractTensor &x) {
  return x.dims()[IsLinearAttention(op) || op.Attr<bool>("layout") ? 1 : 0];
}

/// The items of an op that gives a tuple.
std::vector<Ref> Items(Expansion &op, Ref tuple, int64_t count) {
  std::vector<Ref> items(count);
  for (int64_t i = 0; i < count; ++i) items[i] = op.Op("TupleGetItem", {tuple, op.builder().Constant(MakeValue(i))});
  return items;
}

std::vector<Ref> Unstacked(Expansion &op, Ref value, int64_t axis, int64_t count) {
  return Items(op, op.Op("Unstack", {value}, {{"axis", MakeValue(axis)}, {"num", MakeValue(count)}}), count);
}

std::vector<Ref> Parts(Expansion &op, Ref value, int64_t axis, int64_t count) {
  const AttrMap attrs = {{"axis", MakeValue(axis)}, {std::string(kResultCount), MakeValue(count)}};
  return Items(op, op.Op("onnx.Split", {value}, attrs), count);
}

struct Cell {
  int64_t gates;
  std::vector<std::string> activations;
};

const Cell *CellOf(const OpDef &op) {
  static const std::map<std::string, Cell> kCells = {{"onnx.RNN", {1, {"Tanh"}}},
                                                     {"onnx.GRU", {3, {"Sigmoid", "Tanh"}}},
                                                     {"onnx.LSTM", {4, {"Sigmoid", "Tanh", "Tanh"}}}};
  const auto found = kCells.find(op.name);
  return found != kCells.end() ? &found->second : nullptr;
}

Ref ProductWithRows(Expansion &op, Ref rows, Ref weight) {
  return op.Op("onnx.MatMul", {rows, op.Op("Transpose", {weight})});
}

/// One step of one direction. Its state and its gates are `[batch, hidden]`.
class CellStep {
 public:
  CellStep(Expansion &op, const RecurrentDirection &now)
      : op_(op),
        gates_(CellOf(op.op().def())->gates),
        weights_(std::span(now.weights).first(gates_)),
        biases_(std::span(now.weights).subspan(gates_, op.Has(kBias) ? gates_ : 0)),
        peepholes_(std::span(now.weights).subspan(gates_ + biases_.size())),
        h_(now.state.front()),
        c_(now.state.back()) {
    const std::vector<std::string> &defaults = CellOf(op.op().def())->activations;
    activations_ = Activations(op, defaults);
    activations_.erase(activations_.begin(), activations_.begin() + now.index * std::ssize(defaults));
  }

  std::vector<Ref> NextState(Ref from_x) && {
    Step(Parts(op_, from_x, 1, gates_));
    return gates_ == 4 ? std::vector{h_, c_} : std::vector{h_};
  }

 private:
  Ref Add(Ref a, Ref b) { return op_.Op("Add", {a, b}); }
  Ref Mul(Ref a, Ref b) { return op_.Op("Mul", {a, b}); }
  Ref OneMinus(Ref a) { return op_.Op("Sub", {op_.Number(1), a}); }

  Ref FromState(size_t gate, Ref state) {
    const Ref product = ProductWithRows(op_, state, weights_[gate]);
    return biases_.empty() ? product : Add(product, biases_[gate]);
  }

  Ref Activated(size_t which, Ref x) {
    const auto &[name, attr_names, parameters] = activations_[which];
    if (name == nullptr) return Add(Mul(x, op_.Number(parameters[0])), op_.Number(parameters[1]));
    if (attr_names[0].empty() && !parameters.empty()) {
      return Mul(op_.Op(name, {Mul(x, op_.Number(parameters[1]))}), op_.Number(parameters[0]));
    }
    AttrMap attrs;
    for (size_t i = 0; i < parameters.size(); ++i) attrs[attr_names[i]] = MakeValue(parameters[i]);
    return op_.Op(name, {x}, attrs);
  }

  Ref Gate(size_t activation, Ref sum) {
    if (!op_.op().HasAttr("clip")) return Activated(activation, sum);
    const auto limit = op_.Attr<float>("clip");
    return Activated(activation, op_.Op("onnx.Clip", {sum, op_.Number(-limit), op_.Number(limit)}));
  }

  void Step(const std::vector<Ref> &from_x) {
    const auto sum = [&](size_t gate) { return Add(from_x[gate], FromState(gate, h_)); };
    if (gates_ == 1) {
      h_ = Gate(0, sum(0));
    } else if (gates_ == 3) {
      const Ref update = Gate(0, sum(0));
      const Ref reset = Gate(0, sum(1));
      const Ref kept = op_.Flag("linear_before_reset") ? Mul(reset, FromState(2, h_)) : FromState(2, Mul(reset, h_));
      h_ = Add(Mul(OneMinus(update), Gate(1, Add(from_x[2], kept))), Mul(update, h_));
    } else {
      const auto peeking = [&](size_t gate) {
        return Gate(0, peepholes_.empty() ? sum(gate) : Add(sum(gate), Mul(peepholes_[gate], c_)));
      };
      const Ref input = peeking(0);
      c_ = Add(Mul(op_.Flag("input_forget") ? OneMinus(input) : peeking(2), c_), Mul(input, Gate(1, sum(3))));
      h_ = Mul(peeking(1), Activated(2, c_));
    }
  }

  Expansion &op_;
  int64_t gates_;
  std::vector<Activation> activations_;
  /// One of each for every gate.
  std::span<const Ref> weights_;
  std::span<const Ref> biases_;
  std::span<const Ref> peepholes_;
  Ref h_;
  Ref c_;
};

/// The outputs of all steps, and then the last state.
std::vector<Ref> UnrolledDirection(Expansion &op, int64_t index, int64_t steps) {
  const int64_t step_axis = op.Flag("layout") ? 1 : 0;
  RecurrentDirection now = DirectionOf(op, index);
  const std::vector<Ref> inputs = Unstacked(op, now.from_x, step_axis, steps);
  std::vector<Ref> outputs(steps);
  for (int64_t i = 0; i < steps; ++i) {
    const int64_t step = RunsBackward(op.op(), index) ? steps - 1 - i : i;
    now.from_x = inputs[step];
    const std::vector<Ref> next =
      RecurrentStep(op, now, op.Has(kLengths) ? op.Number(static_cast<double>(step), kNumberTypeInt32) : Ref());
    outputs[step] = next[0];
    now.state.assign(next.begin() + 1, next.end());
  }
  now.state.insert(now.state.begin(), op.Op("Pack", outputs, {{"axis", MakeValue(step_axis)}}));
  return now.state;
}

}  // namespace

bool IsRecurrent(const OpDef &op) { return CellOf(op) != nullptr; }

int64_t DirectionCount(const BoundOp &op) { return op.StringAttr("direction") == "bidirectional" ? 2 : 1; }

bool RunsBackward(const BoundOp &op, int64_t direction) {
  return direction == 1 || op.StringAttr("direction") == "reverse";
}

RecurrentDirection DirectionOf(Expansion &op, int64_t index) {
  const int64_t gates = CellOf(op.op().def())->gates;
  const auto own = [&](size_t operand, int64_t axis) {
    return Unstacked(op, op[operand], axis, DirectionCount(op.op()))[index];
  };
  RecurrentDirection direction{
    .index = index, .from_x = ProductWithRows(op, op[kX], own(kW, 0)), .weights = Parts(op, own(kR, 0), 0, gates)};
  if (op.Has(kBias)) {
    const std::vector<Ref> biases = Parts(op, own(kBias, 0), 0, 2);
    direction.from_x = op.Op("Add", {direction.from_x, biases[0]});
    std::ranges::copy(Parts(op, biases[1], 0, gates), std::back_inserter(direction.weights));
  }
  if (op.Has(kPeepholes)) std::ranges::copy(Parts(op, own(kPeepholes, 0), 0, 3), std::back_inserter(direction.weights));
  const int64_t batch_axis = op.Flag("layout") ? 0 : 1;
  const Ref sizes = op.Op("Concat", {op.Sizes(op[kX], batch_axis, batch_axis + 1), op.Sizes(op[kR], 2, 3)});
  const Ref zeros = op.Op("onnx.Expand", {op.Number(0), sizes});
  direction.state.push_back(op.Has(kInitialH) ? own(kInitialH, 1 - batch_axis) : zeros);
  if (gates == 4) direction.state.push_back(op.Has(kInitialC) ? own(kInitialC, 1 - batch_axis) : zeros);
  return direction;
}

std::vector<Ref> RecurrentStep(Expansion &op, const RecurrentDirection &now, Ref step) {
  std::vector<Ref> next = CellStep(op, now).NextState(now.from_x);
  Ref output = next[0];
  if (op.Has(kLengths)) {
    const Ref inside = op.Op("Greater", {op.Op("onnx.Unsqueeze", {op[kLengths], op.Ints({1})}), step});
    output = op.Op("Where", {inside, output, op.Number(0)});
    for (size_t i = 0; i < next.size(); ++i) next[i] = op.Op("Where", {inside, next[i], now.state[i]});
  }
  next.insert(next.begin(), output);
  return next;
}

bool CanUnroll(const BoundOp &op, const abstract::AbstractBase &x, bool in_graph) {
  const auto *tensor = x.as<abstract::AbstractTensor>();
  if ((!IsRecurrent(op.def()) && !IsLinearAttention(op)) || tensor == nullptr || !tensor->has_rank()) return false;
  const Dim steps = StepCount(op, *tensor);
  const bool is_limited = in_graph || IsLinearAttention(op);
  return steps.is_static() && steps.value() >= 1 && (!is_limited || steps.value() <= kMaxSteps);
}

std::vector<Ref> Unrolled(Expansion &op) {
  const int64_t steps = StepCount(op.op(), *op.builder().TypeOf(op[kX])->as<abstract::AbstractTensor>()).value();
  if (IsLinearAttention(op.op())) return UnrolledLinearAttention(op, steps);
  std::array<std::vector<Ref>, 3> parts;
  for (int64_t i = 0; i < DirectionCount(op.op()); ++i) {
    for (size_t result = 0; const Ref part : UnrolledDirection(op, i, steps)) parts[result++].push_back(part);
  }
  std::vector<Ref> results;
  for (size_t i = 0; i < op.op().result_count(); ++i) {
    const int64_t axis = (op.Flag("layout") ? 1 : 0) + (i == 0 ? 1 : 0);
    results.push_back(op.Op("Pack", parts[i], {{"axis", MakeValue(axis)}}));
  }
  return results;
}

}  // namespace mindspore::ops
