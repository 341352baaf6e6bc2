#include "ops/gradients/recurrent.h"

#include <cctype>
#include <map>

#include "utils/text.h"

namespace mindspore::ops {
namespace {

enum Operand : uint8_t { kX, kW, kR, kBias, kLengths, kInitialH, kInitialC, kPeepholes };

/// The reasons in recurrent.toml and attention.toml quote this.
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

/// One direction of a layer. Its state and its gates are `[batch, hidden]`.
class Direction {
 public:
  Direction(Expansion &op, int64_t index, int64_t count, int64_t gates, std::span<const Activation> activations)
      : op_(op), gates_(gates), activations_(activations) {
    const auto own = [&](size_t operand, int64_t axis) { return Unstacked(op, op[operand], axis, count)[index]; };
    from_x_ = Product(op[kX], own(kW, 0));
    weights_ = Parts(op, own(kR, 0), 0, gates);
    if (op.Has(kBias)) {
      const std::vector<Ref> biases = Parts(op, own(kBias, 0), 0, 2);
      from_x_ = Add(from_x_, biases[0]);
      biases_ = Parts(op, biases[1], 0, gates);
    }
    if (op.Has(kPeepholes)) peepholes_ = Parts(op, own(kPeepholes, 0), 0, 3);
    const int64_t batch_axis = op.Flag("layout") ? 0 : 1;
    const Ref sizes = op.Op("Concat", {op.Sizes(op[kX], batch_axis, batch_axis + 1), op.Sizes(op[kR], 2, 3)});
    const Ref zeros = op.Op("onnx.Expand", {op.Number(0), sizes});
    h_ = op.Has(kInitialH) ? own(kInitialH, 1 - batch_axis) : zeros;
    c_ = op.Has(kInitialC) ? own(kInitialC, 1 - batch_axis) : zeros;
  }

  /// The outputs of all steps, and the two last states.
  std::array<Ref, 3> Run(int64_t steps, bool backward) {
    const int64_t step_axis = op_.Flag("layout") ? 1 : 0;
    const std::vector<Ref> inputs = Unstacked(op_, from_x_, step_axis, steps);
    std::vector<Ref> outputs(steps);
    for (int64_t i = 0; i < steps; ++i) {
      const int64_t step = backward ? steps - 1 - i : i;
      const Ref last_h = h_;
      const Ref last_c = c_;
      Step(Parts(op_, inputs[step], 1, gates_));
      outputs[step] = h_;
      if (!op_.Has(kLengths)) continue;
      const Ref lengths = op_.Op("onnx.Unsqueeze", {op_[kLengths], op_.Ints({1})});
      const Ref inside = op_.Op("Greater", {lengths, op_.Number(static_cast<double>(step), kNumberTypeInt32)});
      outputs[step] = op_.Op("Where", {inside, h_, op_.Number(0)});
      h_ = op_.Op("Where", {inside, h_, last_h});
      c_ = op_.Op("Where", {inside, c_, last_c});
    }
    return {op_.Op("Pack", outputs, {{"axis", MakeValue(step_axis)}}), h_, c_};
  }

 private:
  Ref Add(Ref a, Ref b) { return op_.Op("Add", {a, b}); }
  Ref Mul(Ref a, Ref b) { return op_.Op("Mul", {a, b}); }
  Ref OneMinus(Ref a) { return op_.Op("Sub", {op_.Number(1), a}); }
  Ref Product(Ref rows, Ref weight) { return op_.Op("onnx.MatMul", {rows, op_.Op("Transpose", {weight})}); }

  Ref FromState(size_t gate, Ref state) {
    const Ref product = Product(state, weights_[gate]);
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
  std::span<const Activation> activations_;
  /// What the inputs of all steps add to the gates.
  Ref from_x_;
  /// One of each for every gate.
  std::vector<Ref> weights_;
  std::vector<Ref> biases_;
  std::vector<Ref> peepholes_;
  Ref h_;
  Ref c_;
};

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

}  // namespace

bool CanUnroll(const BoundOp &op, const abstract::AbstractBase &x) {
  const auto *tensor = x.as<abstract::AbstractTensor>();
  if ((CellOf(op.def()) == nullptr && !IsLinearAttention(op)) || tensor == nullptr || !tensor->has_rank()) return false;
  const Dim steps = StepCount(op, *tensor);
  return steps.is_static() && steps.value() >= 1 && steps.value() <= kMaxSteps;
}

std::vector<Ref> Unrolled(Expansion &op) {
  const int64_t steps = StepCount(op.op(), *op.builder().TypeOf(op[kX])->as<abstract::AbstractTensor>()).value();
  if (IsLinearAttention(op.op())) return UnrolledLinearAttention(op, steps);
  const Cell &cell = *CellOf(op.op().def());
  const std::string_view direction = op.op().StringAttr("direction");
  const int64_t count = direction == "bidirectional" ? 2 : 1;
  const std::vector<Activation> activations = Activations(op, cell.activations);
  std::array<std::vector<Ref>, 3> parts;
  for (int64_t i = 0; i < count; ++i) {
    Direction one(op, i, count, cell.gates, std::span(activations).subspan(i * cell.activations.size()));
    const std::array<Ref, 3> results = one.Run(steps, i == 1 || direction == "reverse");
    for (size_t result = 0; result < parts.size(); ++result) parts[result].push_back(results[result]);
  }
  std::vector<Ref> results;
  for (size_t i = 0; i < op.op().result_count(); ++i) {
    const int64_t axis = (op.Flag("layout") ? 1 : 0) + (i == 0 ? 1 : 0);
    results.push_back(op.Op("Pack", parts[i], {{"axis", MakeValue(axis)}}));
  }
  return results;
}

}  // namespace mindspore::ops
