#include "runtime/cuda/families.h"

#include <deque>

#include "kernels/copy.h"
#include "runtime/cuda/copies.h"

namespace mindspore::runtime::cuda {
namespace {

class PreparedKernel final : public kernels::Kernel {
 public:
  PreparedKernel(Call given, const Preparer &prepare, bool always)
      : Kernel(std::move(given)), run_(prepare(call())), always_(always) {
    PrepareCopies(call().Out().dtype());
  }

 private:
  void Run() const override {
    if (always_ || std::ranges::any_of(call().outputs, [](const Array *output) { return output->size() != 0; }))
      run_(call());
  }

  Runner run_;
  bool always_;
};

}  // namespace

kernels::KernelDef::Factory Prepared(Preparer prepare, bool always) {
  return [prepare = std::move(prepare), always](Call call) {
    return std::make_unique<PreparedKernel>(std::move(call), prepare, always);
  };
}

void RunOnHost(const Call &call) {
  Call on_host = call;
  on_host.environment = nullptr;
  std::deque<Array> copies;
  for (const Array *&input : on_host.inputs) {
    if (input != nullptr) input = &copies.emplace_back(kernels::Duplicate(*input));
  }
  for (Array *&output : on_host.outputs) output = &copies.emplace_back(Array::Empty(output->dtype(), output->shape()));
  const std::unique_ptr<kernels::Kernel> kernel = kernels::KernelFor(on_host, kernels::kPortable).make(on_host);
  kernel->prepare();
  kernel->execute();
  for (size_t i = 0; i < call.outputs.size(); ++i) Copy(on_host.Out(i), call.Out(i));
}

}  // namespace mindspore::runtime::cuda
