// Kernels made of plain functions.

#include <deque>

#include "kernels/copy.h"
#include "kernels/registry.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

bool NeedsStaging(const Array *array) {
  return array != nullptr && (!array->is_contiguous() || kHalfTypes.contains(array->dtype()));
}

/// A call in which contiguous scratch arrays, float32 for halves, stand in for the arrays that are not so.
class StagedCall {
 public:
  StagedCall(const Call &call, bool with_outputs) : original_(call), staged_(call) {
    for (const Array *&input : staged_.inputs) {
      if (!NeedsStaging(input)) continue;
      const Array &stand_in = StandIn(*input);
      Copy(*input, stand_in, call.splitter());
      input = &stand_in;
    }
    for (Array *&output : staged_.outputs) {
      if (with_outputs && NeedsStaging(output)) output = &StandIn(*output);
    }
  }

  const Call &call() const { return staged_; }

  void WriteBack() const {
    for (size_t i = 0; i < staged_.outputs.size(); ++i) {
      if (staged_.outputs[i] != original_.outputs[i]) Copy(staged_.Out(i), original_.Out(i), original_.splitter());
    }
  }

 private:
  Array &StandIn(const Array &array) {
    const TypeId dtype = kHalfTypes.contains(array.dtype()) ? kNumberTypeFloat32 : array.dtype();
    return stand_ins_.emplace_back(original_.environment->Scratch(dtype, array.shape()));
  }

  const Call &original_;
  Call staged_;
  std::deque<Array> stand_ins_;
};

class FunctionKernel final : public Kernel {
 public:
  FunctionKernel(Call call, KernelFunction run, SizeFunction sizes, bool dense)
      : Kernel(std::move(call)), run_(run), sizes_(sizes), dense_(dense) {}

 private:
  void Run() const override {
    if (std::ranges::all_of(call().outputs, [](const Array *output) { return output->size() == 0; })) return;
    if (!dense_ ||
        (std::ranges::none_of(call().inputs, NeedsStaging) && std::ranges::none_of(call().outputs, NeedsStaging))) {
      return run_(call());
    }
    const StagedCall staged(call(), true);
    run_(staged.call());
    staged.WriteBack();
  }

  void ResolveSizes(Extents &shape) const override {
    const auto has_values = [](const Array *input) { return input == nullptr || input->has_storage(); };
    if (sizes_ == nullptr || !std::ranges::all_of(call().inputs, has_values)) return Kernel::ResolveSizes(shape);
    dense_ ? sizes_(StagedCall(call(), false).call(), shape) : sizes_(call(), shape);
  }

  KernelFunction run_;
  SizeFunction sizes_;
  bool dense_;
};

}  // namespace

KernelDef::Factory DenseKernel(KernelFunction run, SizeFunction sizes) {
  return [=](Call call) { return std::make_unique<FunctionKernel>(std::move(call), run, sizes, true); };
}

KernelDef::Factory StridedKernel(KernelFunction run, SizeFunction sizes) {
  return [=](Call call) { return std::make_unique<FunctionKernel>(std::move(call), run, sizes, false); };
}

}  // namespace mindspore::kernels
