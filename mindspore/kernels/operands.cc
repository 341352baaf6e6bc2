#include "kernels/operands.h"

#include "ops/infer.h"

namespace mindspore::kernels {
namespace {

using Describer = AbstractBasePtr (*)(const Array &);

AbstractBasePtr DescribeDType(const Array &array) {
  return std::make_shared<abstract::AbstractTensor>(array.dtype(), abstract::Shape::UnknownRank());
}

AbstractBasePtrList OperandsOf(const Call &call, Describer describe) {
  AbstractBasePtrList operands = call.values;
  operands.resize(std::max(operands.size(), call.inputs.size()));
  for (size_t i = 0; i < operands.size(); ++i) {
    if (call.Has(i)) operands[i] = describe(call.In(i));
    if (operands[i] == nullptr) operands[i] = kNone->ToAbstract();
  }
  return operands;
}

AbstractBasePtr Infer(const Call &call, Describer describe) {
  symbolic::Facts facts;
  ops::Scope scope{.facts = &facts};
  const auto with_operands = [&](const Error &error) {
    return fmt::format("{}\noperands {}", error.what(), ops::OperandsText(call.op().def(), OperandsOf(call, Describe)));
  };
  try {
    return ops::InferOp(call.op(), OperandsOf(call, describe), scope);
  } catch (const TypeError &error) {
    throw TypeError(with_operands(error));
  } catch (const ValueError &error) {
    throw ValueError(with_operands(error));
  }
}

}  // namespace

AbstractBasePtr InferResults(const Call &call) { return Infer(call, Describe); }

void CheckOperands(const Call &call) { Infer(call, DescribeDType); }

}  // namespace mindspore::kernels
