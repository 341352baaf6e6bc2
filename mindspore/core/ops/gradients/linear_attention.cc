#include "ops/gradients/recurrent.h"

namespace mindspore::ops {

std::vector<Ref> UnrolledLinearAttention(Expansion &op, int64_t steps) {
  enum Operand : uint8_t { kQuery, kKey, kValue, kPastState, kDecay, kBeta };
  // Heads are laid out as [key head, matrix of that head], so that broadcasting does the sharing.
  const auto keys = op.Attr<int64_t>("kv_num_heads");
  const int64_t heads = std::max(op.Attr<int64_t>("v_num_heads"), keys);
  const int64_t readers = op.Attr<int64_t>("q_num_heads") / keys;
  const Ref batch = op.Sizes(op[kQuery], 0, 1);
  const Ref tokens = op.Sizes(op[kQuery], 0, 2);
  const Ref matrices = op.Ints({keys, heads / keys});
  const Ref one = op.Ints({1});
  const auto share = [&](size_t i, int64_t count) {
    return op.Op("onnx.Div", {op.Sizes(op[i], 2, 3), op.Ints({count})});
  };
  const Ref rows = share(kKey, keys);
  const Ref columns = share(kValue, heads);
  const auto by_step = [&](Ref value, Ref leading, Ref height, Ref width) {
    const AttrMap attrs = {{"axis", MakeValue<int64_t>(1)}, {"num", MakeValue(steps)}};
    return op.Op("Unstack", {op.Reshape(value, {tokens, leading, height, width})}, attrs);
  };

  const auto stated = op.Attr<float>("scale");
  const Ref scale =
    stated != 0 ? op.Number(stated) : op.Op("Reciprocal", {op.Op("Sqrt", {op.Cast(rows, op.DType(0))})});
  const Ref queries = by_step(op.Op("Mul", {op[kQuery], scale}), op.Ints({keys, 1}), op.Ints({readers}), rows);
  const Ref key_rows = by_step(op[kKey], op.Ints({keys, 1}), one, rows);
  const Ref key_columns = by_step(op[kKey], op.Ints({keys, 1}), rows, one);
  const Ref values = by_step(op[kValue], matrices, one, columns);
  const Ref kept = op.Has(kDecay) ? by_step(op.Op("Exp", {op[kDecay]}), matrices, share(kDecay, heads), one) : Ref();
  const Ref rates =
    op.Has(kBeta) ? by_step(op.Op("onnx.Expand", {op[kBeta], op.Ints({heads})}), matrices, one, one) : Ref();

  const Ref shape = op.Op("Concat", {batch, matrices, rows, columns});
  Ref state = op.Has(kPastState) ? op.Reshape(op[kPastState], {shape}) : op.Op("onnx.Expand", {op.Number(0), shape});
  std::vector<Ref> outputs(steps);
  std::vector<Ref> states(steps);
  for (int64_t step = 0; step < steps; ++step) {
    if (op.Has(kDecay)) state = op.Op("Mul", {state, op.Item(kept, step)});
    Ref update = op.Item(values, step);
    if (op.Has(kBeta)) {
      const Ref recalled = op.Op("onnx.MatMul", {op.Item(key_rows, step), state});
      update = op.Op("Mul", {op.Op("Sub", {update, recalled}), op.Item(rates, step)});
    }
    state = states[step] = op.Op("Add", {state, op.Op("Mul", {op.Item(key_columns, step), update})});
    outputs[step] = op.Op("onnx.MatMul", {op.Item(queries, step), state});
  }
  const auto stacked = [&](const std::vector<Ref> &parts) {
    return op.Op("Pack", parts, {{"axis", MakeValue<int64_t>(1)}});
  };
  return {op.Reshape(stacked(outputs), {tokens, op.Op("Mul", {op.Ints({heads * readers}), columns})}),
          op.Reshape(state, {batch, op.Ints({heads}), rows, columns}),
          op.Reshape(stacked(states), {tokens, op.Ints({heads}), rows, columns})};
}

}  // namespace mindspore::ops
