// Recurrent layers, as loops over the steps.

#include "formats/mindir/lowering/builder.h"
#include "utils/text.h"

namespace mindspore::mindir::lowering {
namespace {

enum Operand : uint8_t { kX, kW, kR, kBias, kLengths, kInitialH, kInitialC, kPeepholes };
/// The arguments of a loop. Those before `kProjected` are its state.
enum Argument : uint8_t { kStep, kH, kC, kY, kProjected, kMatrix, kMatrixBias, kActive, kPeeks };

/// The ops that the layer's functions are, for each direction in turn.
std::vector<std::string> Activations(const Call &call, int64_t directions) {
  const std::string &cell = call.op.def().name;
  std::vector<std::string> names;
  for (int64_t i = 0; i < directions; ++i) {
    if (cell != "onnx.RNN") names.emplace_back("Sigmoid");
    names.insert(names.end(), cell == "onnx.LSTM" ? 2 : 1, "Tanh");
  }
  if (!call.op.HasAttr("activations")) return names;
  const auto stated = call.op.Attr<std::vector<std::string>>("activations");
  if (stated.size() != names.size()) throw Unsupported("the number of activations does not fit the layer");
  for (const std::string &name : stated) {
    if (name != "Sigmoid" && name != "Tanh" && name != "Relu" && name != "Softsign" && name != "Softplus") {
      throw Unsupported(fmt::format("the activation {} has no expansion", Escaped(name)));
    }
  }
  return stated;
}

/// The next h and c.
std::pair<Val, Val> Step(Builder &b, const Call &call, const Vals &in, std::span<const std::string> activations) {
  const int64_t hidden = call[kR].size(2);
  const auto part = [&](const Val &gates, int64_t i) {
    return b.Slice(gates, gates.rank() - 1, List({i * hidden}), List({(i + 1) * hidden}));
  };
  const auto activate = [&](size_t i, Val sum) {
    if (call.op.HasAttr("clip")) sum = b.Min(b.Max(sum, b.Op("Neg", {call.Real("clip")})), call.Real("clip"));
    return b.Op(activations[i], {sum});
  };
  const auto project = [&](const Val &h) {
    return b.Op("onnx.Gemm", {h, in[kMatrix], in[kMatrixBias]}, {{"transpose_b", true}});
  };
  const Val from_x = b.Take(in[kProjected], in[kStep]);
  const Val from_h = project(in[kH]);
  const Val sums = b.Add(from_x, from_h);
  if (call.op.def().name == "onnx.RNN") return {activate(0, sums), in[kC]};
  if (call.op.def().name == "onnx.GRU") {
    const Val reset = activate(0, part(sums, 1));
    const Val recalled =
      call.Flag("linear_before_reset") ? b.Mul(reset, part(from_h, 2)) : part(project(b.Mul(reset, in[kH])), 2);
    const Val proposed = activate(1, b.Add(part(from_x, 2), recalled));
    return {b.Add(proposed, b.Mul(activate(0, part(sums, 0)), b.Sub(in[kH], proposed))), in[kC]};
  }
  const auto gate = [&](int64_t i, const Val &c) {
    return activate(0, call.Has(kPeepholes) ? b.Add(part(sums, i), b.Mul(part(in[kPeeks], i), c)) : part(sums, i));
  };
  const Val input = gate(0, in[kC]);
  const Val forget = call.Flag("input_forget") ? b.Sub(call.Like(1), input) : gate(2, in[kC]);
  const Val c = b.Add(b.Mul(forget, in[kC]), b.Mul(input, activate(1, part(sums, 3))));
  return {b.Mul(gate(1, c), b.Op(activations[2], {c})), c};
}

/// The last state of one direction. `x` has the steps first.
Vals Sweep(Builder &b, const Call &call, const Val &x, int64_t direction, std::span<const std::string> activations) {
  const bool backward = direction == 1 || call.Text("direction") == "reverse";
  const Val own = Integer(direction);
  const int64_t rows = call[kR].size(1);
  const Val steps = b.AsScalar(b.Size(x, 0));
  const auto zeros = [&](const Vals &sizes) { return b.Op("onnx.Expand", {call.Like(0), b.Join(sizes)}); };
  const auto initial = [&](size_t i) {
    return call.Has(i) ? b.Take(call[i], own, call.Flag("layout") ? 1 : 0) : zeros({b.Size(x, 1), b.Size(call[kR], 2)});
  };
  const Val bias = call.Has(kBias) ? b.Take(call[kBias], own) : zeros({List({2 * rows})});
  const Val lengths = call.Has(kLengths) ? b.Unsqueeze(b.Cast(call[kLengths], kNumberTypeInt64), {1}) : steps;
  Vals arguments = {backward ? b.Sub(steps, Integer(1)) : Integer(0),
                    initial(kInitialH),
                    initial(kInitialC),
                    zeros({b.Sizes(x, 0, 2), b.Size(call[kR], 2)}),
                    b.Op("onnx.Gemm", {x, b.Take(call[kW], own), b.Slice(bias, 0, List({0}), List({rows}))},
                         {{"transpose_b", true}, {"any_rank", true}}),
                    b.Take(call[kR], own),
                    b.Slice(bias, 0, List({rows}), List({2 * rows})),
                    b.Op("Less", {b.Positions(steps, 0, 3), lengths})};
  if (call.Has(kPeepholes)) arguments.push_back(b.Take(call[kPeepholes], own));

  AbstractBasePtrList types;
  for (const Val &argument : arguments) types.push_back(TensorOf(argument.dtype(), argument.dims()));
  const auto trip = [&](Builder &inner, const Vals &in) {
    const auto [h, c] = Step(inner, call, in, activations);
    // A sequence that is shorter than the others keeps its state, and gives zeros.
    const auto while_active = [&](const Val &value, const Val &otherwise) {
      return call.Has(kLengths) ? inner.Where(inner.Take(in[kActive], in[kStep]), value, otherwise) : value;
    };
    const Val y = inner.Op("onnx.ScatterND", {in[kY], inner.Unsqueeze(in[kStep], {0}), while_active(h, call.Like(0))});
    const Val next = inner.Add(in[kStep], Integer(backward ? -1 : 1));
    const Val again = backward ? inner.Op("GreaterEqual", {next, Integer(0)})
                               : inner.Op("Less", {next, inner.AsScalar(inner.Size(in[kProjected], 0))});
    return inner.MakeTuple({again, next, while_active(h, in[kH]), while_active(c, in[kC]), y});
  };
  const AbstractBasePtr state = TupleOf({types.begin(), types.begin() + kProjected});
  return b.Items(b.Loop(b.Op("Greater", {steps, Integer(0)}), arguments, types, state, trip));
}

Val Recurrent(Builder &b, const Call &call) {
  const bool batch_first = call.Flag("layout");
  const Val x = batch_first ? b.Transpose(call[kX], {1, 0, 2}) : call[kX];
  const int64_t directions = call.Text("direction") == "bidirectional" ? 2 : 1;
  const std::vector<std::string> activations = Activations(call, directions);
  std::vector<Vals> states(directions);
  for (int64_t i = 0; i < directions; ++i) {
    states[i] = Sweep(b, call, x, i, std::span(activations).subspan(i * activations.size() / directions));
  }
  const auto stacked = [&](Argument which, int64_t axis) {
    Vals parts;
    for (const Vals &state : states) parts.push_back(b.Unsqueeze(state[which], {axis}));
    return b.Join(parts, axis);
  };
  Vals results = {batch_first ? b.Transpose(stacked(kY, 1), {2, 0, 1, 3}) : stacked(kY, 1)};
  if (!call.op.gives_tuple()) return results[0];
  for (const Argument which : {kH, kC}) results.push_back(stacked(which, batch_first ? 1 : 0));
  results.resize(call.op.result_count());
  return b.MakeTuple(results);
}

}  // namespace

void AddRecurrentRules(Rules &rules) {
  for (const std::string_view name : {"onnx.RNN", "onnx.GRU", "onnx.LSTM"}) rules[name] = Recurrent;
}

}  // namespace mindspore::mindir::lowering
