#include "formats/onnx/writer/rewrites.h"

#include <numeric>

#include "kernels/registry.h"
#include "ops/inference_only.h"
#include "utils/text.h"

namespace mindspore::onnx::writer {
namespace {

std::vector<ops::Expansion::Input> InputsOf(const Application &application, const Emitter &emitter) {
  std::vector<ops::Expansion::Input> inputs;
  for (const Ref operand : application.operands) {
    const abstract::AbstractTensor *type = emitter[operand].tensor();
    inputs.push_back(
      {operand, type != nullptr ? type->dtype() : kTypeUnknown, type != nullptr ? type->dims().size() : 0});
  }
  return inputs;
}

}  // namespace

Site::Site(const ops::BoundOp &op, const Application &application, Emitter &emitter)
    : Expansion(op, InputsOf(application, emitter), emitter), changed(application), out(emitter) {
  for (size_t i = 0; i < size(); ++i) lacks_ranks_ |= Has(i) && !out.TensorTypeOf((*this)[i]).has_rank();
}

DimSpan Site::Dims(size_t i) const {
  const abstract::AbstractTensor &type = out.TensorTypeOf((*this)[i]);
  if (!type.has_rank()) throw ValueError(fmt::format("the rank of {} must be known", changed.PortOf(i).name));
  return type.dims();
}

Integers Site::ConstantInts(size_t i) const {
  std::optional<Integers> known = out.Known((*this)[i]);
  if (!known) throw ValueError(fmt::format("{} must be constant at this opset", changed.PortOf(i).name));
  return std::move(*known);
}

Rewrite RewriteOf(const ops::OpDef &def) {
  static const auto kByName = [] {
    absl::flat_hash_map<std::string_view, Rewrite> by_name;
    for (const Rewrites &family : {ArithmeticRewrites(), LayerRewrites(), MovementRewrites(), SamplingRewrites(),
                                   VersionedRewrites(), WindowRewrites()}) {
      by_name.insert(family.begin(), family.end());
    }
    return by_name;
  }();
  const auto found = kByName.find(def.name);
  return found != kByName.end() ? found->second : nullptr;
}

std::optional<std::string_view> ReasonToRefuse(const ops::OpDef &def) {
  if (ops::IsInferenceOnly(def)) {
    const bool runs = kernels::FindKernel(def.name, kernels::kPortable, kNumberTypeFloat32) != nullptr;
    return runs ? "primir computes this operator, but has no form of it in standard ones" : ops::kInferenceOnly;
  }
  if (def.name == "Assign") return "an ONNX model cannot change its weights; export the model in evaluation mode";
  if (ops::IsClassical(def)) return "an operator of ai.onnx.ml can only be copied from its file, so ask for no opset";
  if (def.name == "Mfcc") return "ONNX has no operator for its filter bank, which depends on the sample rate";
  return std::nullopt;
}

Integers Between(int64_t first, int64_t end) {
  Integers integers(std::max<int64_t>(end - first, 0));
  std::iota(integers.begin(), integers.end(), first);
  return integers;
}

}  // namespace mindspore::onnx::writer
