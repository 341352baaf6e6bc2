#include "kernels/eager.h"

#include "kernels/copy.h"
#include "kernels/operands.h"
#include "kernels/overlap.h"
#include "kernels/strings.h"
#include "ops/primitive_c.h"
#include "ops/registry.h"
#include "utils/text.h"

namespace mindspore::kernels {
namespace {

bool IsInteger(const ValuePtr &value) { return value->isa<Int64Imm>() || value->isa<Int32Imm>(); }

void CheckInPlace(const Call &call) {
  if (!call.op().def().in_place) throw UsageError(fmt::format("{} cannot work in place", call.op().def().name));
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    if (!call.Has(i) || call.In(i).dtype() != call.Out(i).dtype() || call.In(i).shape() != call.Out(i).shape()) {
      throw ValueError(fmt::format("result {} is {}, so it cannot take the place of its operand", i, call.Out(i)));
    }
    if (call.In(i).dtype() == kObjectTypeString) throw ValueError("strings cannot be overwritten in place");
    if (call.In(i).source() != nullptr) throw ValueError("a view of a constant or a weight cannot be written to");
  }
  if (ShareElements(std::span(call.inputs).first(call.outputs.size()))) {
    throw ValueError("results cannot take the place of operands whose elements coincide, as in a broadcast view");
  }
}

/// Whether writing over an input could change one that has yet to be read.
bool MayDisturbInputs(const Call &call, const KernelDef &kernel) {
  for (size_t written = 0; written < call.outputs.size(); ++written) {
    for (size_t read = 0; read < call.inputs.size(); ++read) {
      if (read != written && call.Has(read) && MayOverlap(call.In(written), call.In(read))) return true;
    }
  }
  return !kernel.elementwise;
}

/// The last operand, if it is a tuple that holds all the tensors of a variadic op.
const abstract::AbstractSequence *PackedTensors(const Primitive &primitive, const std::vector<Operand> &operands) {
  if (operands.empty() || operands.back().value == nullptr) return nullptr;
  const ops::OpDef *def = ops::FindOp(primitive.name());
  const bool variadic =
    def != nullptr && def->operands.size() == operands.size() && def->operands.back().arity == ops::Arity::kVariadic;
  return variadic ? operands.back().value->as<abstract::AbstractSequence>() : nullptr;
}

size_t CountResults(const Call &call) {
  if (!call.op().leaves_count_open()) return call.op().result_count();
  const AbstractBasePtr inferred = InferResults(call);
  const auto *tuple = inferred->as<abstract::AbstractTuple>();
  return tuple != nullptr ? tuple->size() : 1;
}

std::vector<Array> Run(const Primitive &primitive, const std::vector<Operand> &operands, const EagerOptions &options) {
  Call unbound{.bound_op = Bind(primitive), .environment = options.environment};
  for (const Operand &operand : operands) {
    unbound.inputs.push_back(operand.array ? &*operand.array : nullptr);
    unbound.values.push_back(operand.value);
  }
  std::vector<Array> results(CountResults(unbound));
  for (Array &result : results) unbound.outputs.push_back(&result);

  CheckOperands(unbound);
  const KernelDef &def = KernelFor(unbound, options.device);
  const std::unique_ptr<Kernel> kernel = def.make(std::move(unbound));
  const Call &call = kernel->call();
  kernel->configure();
  if (options.in_place) CheckInPlace(call);
  const bool direct = options.in_place && !MayDisturbInputs(call, def);
  for (size_t i = 0; i < results.size(); ++i) {
    direct ? void(results[i] = call.In(i)) : call.environment->memory().allocate_memory(results[i]);
  }
  if (direct) kernel->prepare();
  kernel->execute();
  for (size_t i = 0; options.in_place && !direct && i < results.size(); ++i) {
    Copy(results[i], call.In(i));
    results[i] = call.In(i);
  }
  return results;
}

}  // namespace

Operand Operand::FromValue(const ValuePtr &given) {
  MS_EXCEPTION_IF_NULL(given);
  if (const auto tensor = given->cast<tensor::TensorPtr>()) return Array::FromTensor(tensor);
  if (IsInteger(given)) return Array::Of<int64_t>({}, {GetValue<int64_t>(given)});
  if (const auto *items = given->as<ValueSequence>();
      items != nullptr && std::ranges::all_of(items->value(), IsInteger)) {
    return Array::Of({std::ssize(items->value())}, GetValue<std::vector<int64_t>>(given));
  }
  Operand operand;
  operand.value = given->ToAbstract();
  return operand;
}

std::vector<Array> Evaluate(const Primitive &primitive, const std::vector<Operand> &operands,
                            const EagerOptions &options) {
  if (const auto *packed = PackedTensors(primitive, operands)) {
    std::vector<Operand> flat(operands.begin(), operands.end() - 1);
    for (const AbstractBasePtr &item : packed->elements()) flat.emplace_back(item->BuildValue());
    return Evaluate(primitive, flat, options);
  }
  try {
    if (StringScope::IsOpen()) return Run(primitive, operands, options);
    const StringScope strings;
    std::vector<Array> results = Run(primitive, operands, options);
    for (Array &result : results) result = WithOwnStrings(std::move(result));
    return results;
  } catch (const Error &) {
    RethrowWithin(primitive.written_name());
  }
}

std::vector<Array> Evaluate(std::string_view op, const std::vector<Operand> &operands, const AttrMap &attrs,
                            const EagerOptions &options) {
  return Evaluate(ops::PrimitiveC(op).SetAttrs(attrs), operands, options);
}

}  // namespace mindspore::kernels
