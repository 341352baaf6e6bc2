#include "runtime/cuda/epilogue.h"

#include "runtime/cuda/formulas.h"
#include "runtime/cuda/queue.h"

namespace mindspore::runtime::cuda {

using fused::Epilogue;

Finisher::Finisher(Epilogue epilogue, const Call &call, size_t first, kernels::Residents *weights)
    : epilogue_(std::move(epilogue)), dtype_(call.Out().dtype()), first_(first) {
  for (size_t which = 0; which < Epilogue::kOperands; ++which) {
    if (Operand(call, which) == nullptr) continue;
    given_.push_back(which);
    dtypes_.push_back(Operand(call, which)->dtype());
  }
  for (const tensor::TensorPtr &constant : epilogue_.constants) {
    constants_.push_back(weights->Of(constant, Queue::Current().gpu().AsMemory()));
    dtypes_.push_back(constant->data_type());
  }
}

bool Finisher::OnlyAdds() const {
  return std::ranges::all_of(given_,
                             [](size_t which) { return which == Epilogue::kBias || which == Epilogue::kResidual; });
}

bool Finisher::IsEmpty() const {
  const Epilogue none;
  return given_.empty() && epilogue_.least == none.least && epilogue_.most == none.most &&
         epilogue_.activation.instructions.empty();
}

std::string Finisher::Body() const {
  constexpr std::string_view kOperators = "+-*++";
  const Epilogue none;
  std::string sum = "x0";
  size_t next = 1;
  for (const size_t which : given_) sum = fmt::format("({} {} x{})", sum, kOperators[which], next++);
  if (epilogue_.least != none.least) sum = fmt::format("Larger({}, {})", sum, Literal(epilogue_.least));
  if (epilogue_.most != none.most) sum = fmt::format("Smaller({}, {})", sum, Literal(epilogue_.most));
  std::vector<std::string> leaves = {"clamped"};
  while (next <= dtypes_.size()) leaves.push_back(fmt::format("x{}", next++));
  return fmt::format("const auto clamped = Rounded<{}>({});\n", TypeName(dtype_), sum) +
         Spell(epilogue_.activation, leaves, "y0", Rounding::kEachOp);
}

std::vector<Array> Finisher::Arrays(const Call &call, size_t after, const std::optional<Array> &residual) const {
  std::vector<Array> arrays;
  arrays.reserve(dtypes_.size() + 2);
  for (const size_t which : given_)
    arrays.push_back(which == Epilogue::kResidual ? *residual : AsVector(*Operand(call, which), after));
  for (const std::shared_ptr<kernels::Resident> &constant : constants_)
    arrays.push_back(constant->Refreshed().Reshaped({}));
  return arrays;
}

void Finisher::Prepare(TypeId of_sums) {
  if (map_) return;
  std::vector<TypeId> operands = dtypes_;
  operands.insert(operands.begin(), of_sums);
  map_.emplace(Map::Form{{dtype_}, std::move(operands), Body()});
}

void Finisher::Apply(const Call &call, const Array &sums, const Array &result, size_t after,
                     const std::optional<Array> &residual) {
  Prepare(sums.dtype());
  std::vector<Array> arrays = Arrays(call, after, residual);
  arrays.insert(arrays.begin(), {result, sums});
  map_->Run(PointersTo(arrays));
}

}  // namespace mindspore::runtime::cuda
