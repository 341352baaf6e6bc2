#include "kernels/kernel.h"

#include <absl/cleanup/cleanup.h>

#include "kernels/copy.h"
#include "kernels/operands.h"
#include "kernels/scalar_types.h"
#include "kernels/strings.h"

namespace mindspore::kernels {
namespace {

/// Lists of sizes may be longer than what inference follows through arithmetic.
constexpr int64_t kMaxDescribedSizes = 1 << 16;

void RequireOutputs(const Call &call, size_t count) {
  if (call.outputs.size() != count || std::ranges::count(call.outputs, nullptr) != 0) {
    throw UsageError(fmt::format("{} needs {}", call.op().def().name, Counted(count, "output")));
  }
}

}  // namespace

Extents Call::Ints(size_t i) const {
  const Array &input = In(i);
  if (input.dtype() == kNumberTypeInt64 && input.is_contiguous()) {
    return {input.data<int64_t>(), input.data<int64_t>() + input.size()};
  }
  Extents ints(input.size());
  Array target(kNumberTypeInt64, input.shape());
  target.Attach(ints.data());
  Copy(input, target);
  return ints;
}

double Call::Number(size_t i) const {
  double number = 0;
  Copy(In(i).Reshaped({}), Array::View(kNumberTypeFloat64, &number, {}, {}));
  return number;
}

TypeId Call::KernelDType() const {
  const std::vector<ops::Port> &ports = op().def().operands;
  const size_t typed = std::ranges::find(ports, 0, &ops::Port::variable) - ports.begin();
  return typed < ports.size() && Has(typed) ? In(typed).dtype() : Has(0) ? In(0).dtype() : kTypeUnknown;
}

Kernel::Kernel(Call call) : call_(std::move(call)) {
  MS_EXCEPTION_IF_NULL(call_.bound_op);
  RequireOutputs(call_, call_.op().leaves_count_open() ? call_.outputs.size() : call_.op().result_count());
  if (call_.environment == nullptr) call_.environment = std::make_shared<Environment>();
}

template <typename Work>
void Kernel::WithScratch(Work work) const {
  Environment &environment = *call_.environment;
  {
    const absl::Cleanup leave = [&, mark = environment.Enter()] { environment.Leave(mark); };
    work();
  }
  environment.Consolidate();
}

void Kernel::configure() {
  const AbstractBasePtr inferred = InferResults(call_);
  const auto *tuple = inferred->as<abstract::AbstractTuple>();
  if (tuple != nullptr && call_.op().leaves_count_open()) RequireOutputs(call_, tuple->size());
  for (size_t i = 0; i < call_.outputs.size(); ++i) {
    const auto *type =
      (tuple != nullptr && call_.op().gives_tuple() ? (*tuple)[i] : inferred)->as<abstract::AbstractTensor>();
    if (type == nullptr) throw TypeError("a kernel can give only tensors");
    Array &output = *call_.outputs[i];
    if (output.dtype() != kTypeUnknown && output.dtype() != type->dtype()) {
      throw TypeError(
        fmt::format("the result is {}, but its array is {}", DTypeName(type->dtype()), DTypeName(output.dtype())));
    }
    const ShapeVector sizes = type->shape()->shape();
    Extents shape(sizes.begin(), sizes.end());
    if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) WithScratch([&] { ResolveSizes(shape); });
    if (output.dtype() != type->dtype() || output.shape() != shape) output = Array(type->dtype(), shape);
  }
  prepare();
}

void Kernel::execute() const {
  const auto lacks_storage = [](const Array *array) { return array != nullptr && !array->has_storage(); };
  if (std::ranges::any_of(call_.inputs, lacks_storage) || std::ranges::any_of(call_.outputs, lacks_storage)) {
    throw UsageError(fmt::format("{} cannot run before its arrays have storage", call_.op().def().name));
  }
  if (!call_.outputs.empty() && call_.Out().dtype() == kObjectTypeString) StringScope::Require();
  WithScratch([this] { Run(); });
}

void Kernel::ResolveSizes(Extents & /*shape*/) const {
  throw ValueError("the shape of the result does not follow from the operands");
}

AbstractBasePtr Describe(const Array &array) {
  std::optional<abstract::Contents> contents;
  const bool is_list = kIntegerTypes.contains(array.dtype()) && array.rank() == 1 && array.size() <= kMaxDescribedSizes;
  if (array.has_storage() && (is_list || abstract::TracksContents(array.dtype(), array.size()))) {
    contents = abstract::ReadContents(*array.ToTensor());
  }
  const abstract::Shape shape(ShapeVector(array.shape().begin(), array.shape().end()));
  return std::make_shared<abstract::AbstractTensor>(array.dtype(), shape, std::move(contents));
}

}  // namespace mindspore::kernels
