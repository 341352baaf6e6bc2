#include "kernels/registry.h"

#include <absl/container/flat_hash_map.h>

#include <forward_list>
#include <shared_mutex>

#include "kernels/composite.h"
#include "kernels/operands.h"
#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"
#include "ops/inference_only.h"
#include "ops/registry.h"
#include "utils/text.h"

namespace mindspore::kernels {
namespace {

class Table {
 public:
  Table() {
    for (const auto family : kPortableFamilies) {
      for (KernelDef &kernel : family()) {
        if (IsKept(kernel.op)) Add(std::move(kernel));
      }
    }
  }

  void Add(KernelDef kernel) {
    const ops::OpDef *op = ops::FindOp(kernel.op);
    if (op == nullptr || !kernel.make) {
      throw UsageError(fmt::format("a kernel for '{}' needs a registered op and a factory", Escaped(kernel.op)));
    }
    const std::unique_lock lock(mutex_);
    by_op_[op].push_front(std::move(kernel));
  }

  const KernelDef *Find(const ops::OpDef *op, std::string_view device, TypeId dtype) {
    const std::shared_lock lock(mutex_);
    const auto kernels = by_op_.find(op);
    if (kernels == by_op_.end()) return nullptr;
    const auto serves = [&](const KernelDef &kernel) {
      return kernel.device == device &&
             (dtype == kTypeUnknown ? kernel.dtypes == TypeSet::All() : kernel.dtypes.contains(dtype));
    };
    const auto found = std::ranges::find_if(kernels->second, serves);
    return found != kernels->second.end() ? &*found : nullptr;
  }

 private:
  std::shared_mutex mutex_;
  absl::flat_hash_map<const ops::OpDef *, std::forward_list<KernelDef>> by_op_;
};

/// By now the halves of the call have been converted.
void RunFloat32Kernel(const Call &call) {
  const std::unique_ptr<Kernel> kernel = KernelFor(call, kPortable).make(call);
  kernel->prepare();
  kernel->execute();
}

void SizesOfFloat32Kernel(const Call &call, Extents &shape) {
  Call trial = call;
  std::vector<Array> results(call.outputs.size());
  for (size_t i = 0; i < results.size(); ++i) trial.outputs[i] = &results[i];
  KernelFor(trial, kPortable).make(trial)->configure();
  shape = results[0].shape();
}

Table &Kernels() {
  static Table table;
  return table;
}

}  // namespace

void RegisterKernel(KernelDef kernel) { Kernels().Add(std::move(kernel)); }

const KernelDef *FindKernel(std::string_view op, std::string_view device, TypeId dtype) {
  const ops::OpDef *def = ops::FindOp(op);
  const KernelDef *own = Kernels().Find(def, device, dtype);
  return own != nullptr ? own : Kernels().Find(def, kPortable, dtype);
}

const KernelDef &KernelFor(const Call &call, std::string_view device) {
  static const KernelDef kComposite{.make = DenseKernel(EvaluateExpansion)};
  static const KernelDef kCompositeOfHalves{.make = StridedKernel(EvaluateExpansion)};
  static const KernelDef kViaFloat32{.make = DenseKernel(RunFloat32Kernel, SizesOfFloat32Kernel)};
  const ops::OpDef &op = call.op().def();
  if (const KernelDef *kernel = FindKernel(op.name, device, call.KernelDType())) return *kernel;
  if (kHalfTypes.contains(call.KernelDType()) && FindKernel(op.name, kPortable, kNumberTypeFloat32) != nullptr) {
    return kViaFloat32;
  }
  // The dtype of the scale decides how the quotient is rounded, so halves must reach this expansion as they are.
  if (op.name == "onnx.QuantizeLinear") return kCompositeOfHalves;
  if (op.expand != nullptr) return kComposite;
  if (ops::IsInferenceOnly(op)) throw TypeError(std::string(ops::kInferenceOnly));
  if (op.name == "onnx.ImageDecoder") throw TypeError("there is no kernel for it, since primir links no image codecs");
  throw TypeError(fmt::format("there is no kernel for {} on {}{}", op.name, DTypeName(call.KernelDType()),
                              IsKept(op.name) ? "" : ", since this build's PRIMIR_OPS leaves it out"));
}

std::unique_ptr<Kernel> MakeKernel(const Primitive &primitive, const std::vector<const Array *> &inputs,
                                   const std::vector<Array *> &outputs, std::string_view device) {
  Call call{Bind(primitive), {inputs.begin(), inputs.end()}, {outputs.begin(), outputs.end()}};
  CheckOperands(call);
  const KernelDef &kernel = KernelFor(call, device);
  return kernel.make(std::move(call));
}

std::shared_ptr<const ops::BoundOp> Bind(const Primitive &primitive) {
  const ops::OpDef *def = ops::FindOp(primitive.name());
  if (def != nullptr) return std::make_shared<ops::BoundOp>(primitive, *def);
  // A file may mean an operator that exists, in a version or with attributes that primir lacks.
  if (primitive.written_name() != primitive.name()) {
    throw ValueError(fmt::format("primir does not support {}", Escaped(primitive.written_name())));
  }
  throw ValueError(fmt::format("there is no op called {}", Escaped(primitive.name())));
}

}  // namespace mindspore::kernels
