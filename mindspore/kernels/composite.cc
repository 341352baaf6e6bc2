#include "kernels/composite.h"

#include <deque>

#include "kernels/copy.h"
#include "kernels/eager.h"
#include "ops/expansion.h"

namespace mindspore::kernels {
namespace {

class EagerBuilder final : public ops::Builder {
 public:
  explicit EagerBuilder(const Call &call) : options_{.environment = call.environment} {}

  ops::Ref Add(Operand operand) {
    values_.push_back(std::move(operand));
    return {values_.size() - 1};
  }
  const Array &ArrayOf(ops::Ref value) const { return *values_[value.id].array; }

  AbstractBasePtr TypeOf(ops::Ref operand) const override { return Describe(ArrayOf(operand)); }

  ops::Ref Constant(const ValuePtr &value) override { return Add(value); }

  ops::Ref Apply(const PrimitivePtr &primitive, std::span<const ops::Ref> operands) override {
    // The results of one op lie side by side, and the first stands for their tuple.
    if (primitive->name() == prim::kPrimTupleGetItem->name()) {
      return {operands[0].id + ArrayOf(operands[1]).ToVector<int64_t>()[0]};
    }
    std::vector<Operand> arguments;
    for (const ops::Ref operand : operands) arguments.push_back(values_[operand.id]);
    const ops::Ref first{values_.size()};
    for (Array &result : Evaluate(*primitive, arguments, options_)) Add(std::move(result));
    return first;
  }

 private:
  EagerOptions options_;
  std::deque<Operand> values_;
};

}  // namespace

void EvaluateExpansion(const Call &call) {
  EagerBuilder builder(call);
  std::vector<ops::Expansion::Input> inputs(call.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (call.Has(i)) inputs[i] = {builder.Add(call.In(i)), call.In(i).dtype(), call.In(i).rank()};
  }
  ops::Expansion expansion(call.op(), std::move(inputs), builder);
  const std::vector<ops::Ref> results = call.op().def().expand(expansion);
  for (size_t i = 0; i < call.outputs.size(); ++i) Copy(builder.ArrayOf(results[i]), call.Out(i), call.splitter());
}

}  // namespace mindspore::kernels
