#include "ops/expansion.h"
#include "ops/rule_list.h"

namespace mindspore::ops {

std::vector<Ref> ExpandFakeQuantPerChannel(Expansion &op) {
  const int64_t levels = (int64_t{1} << op.Attr<int64_t>("num_bits")) - (op.Flag("narrow_range") ? 1 : 0);
  const Ref zero = op.Number(0);
  const Ref last = op.Number(static_cast<double>(levels - 1));
  const Ref step = op.Op("onnx.Div", {op.Op("Sub", {op[2], op[1]}), last});
  // An empty range has the step 0, which makes every result 0 as long as nothing is divided by it.
  const Ref divisor = op.Op("Where", {op.Op("Equal", {step, zero}), op.Number(1), step});
  // Levels count from 0, and ties round up.
  const auto nearest_level = [&](Ref distance) {
    const Ref level = op.Op("Floor", {op.Op("Add", {op.Op("onnx.Div", {distance, divisor}), op.Number(0.5)})});
    return op.Op("Minimum", {op.Op("Maximum", {level, zero}), last});
  };
  const Ref level_of_zero = nearest_level(op.Op("Neg", {op[1]}));
  const Ref level = nearest_level(op.Op("Add", {op[0], op.Op("Mul", {level_of_zero, step})}));
  return {op.Op("Mul", {op.Op("Sub", {level, level_of_zero}), step})};
}

}  // namespace mindspore::ops
