// Each run takes one seed from the host's stream, so a GPU draws other numbers than the CPU does.

#include "kernels/random.h"

#include <random>

#include "kernels/copy.h"
#include "runtime/cuda/families.h"
#include "runtime/cuda/map.h"

namespace mindspore::runtime::cuda {
namespace {

/// An op with a seed keeps a generator, so that each run gets new numbers.
std::function<int64_t()> Seeds(std::optional<uint64_t> own) {
  if (!own) return kernels::DrawSeed;
  return [generator = std::mt19937_64(*own)]() mutable { return generator(); };
}

/// As many as the dtype holds, since rounding could give 1.
int DigitsOf(TypeId dtype) {
  return dtype == kNumberTypeFloat64 ? 53 : dtype == kNumberTypeFloat32 ? 24 : dtype == kNumberTypeFloat16 ? 11 : 8;
}

Runner Uniform(const Call &call) {
  const bool has_range = call.op().HasAttr("low");
  const double low = has_range ? call.Attr<float>("low") : 0;
  const double high = has_range ? call.Attr<float>("high") : 1;
  const Map map(
    {{call.Out().dtype()},
     {kPlace},
     fmt::format("const auto y0 = DoubleOfBits(numbers[1]) + DoubleOfBits(numbers[2]) * Fraction(numbers[0], x0, {});",
                 DigitsOf(call.Out().dtype())),
     3});
  const auto seeds =
    Seeds(has_range && call.op().HasAttr("seed") ? std::optional(std::bit_cast<uint32_t>(call.Attr<float>("seed")))
                                                 : std::nullopt);
  return [=](const Call &c) {
    map.Run({c.Out(), Counter(c.Out().shape())}, std::array{seeds(), WordOf(low), WordOf(high - low)});
  };
}

Runner Dropout(const Call &call) {
  const TypeId dtype = call.Out().dtype();
  const bool gives_mask = call.outputs.size() > 1;
  Map::Form form{{dtype},
                 {dtype, kPlace},
                 "const double ratio = DoubleOfBits(numbers[1]);\n"
                 "const bool y1 = Fraction(numbers[0], x1, 53) >= ratio;\n"
                 "const auto y0 = y1 ? x0 / decltype(x0)(1 - ratio) : 0;",
                 2};
  if (gives_mask) form.results.push_back(call.Out(1).dtype());
  const auto seeds = Seeds(call.op().HasAttr("seed") ? std::optional(call.Attr<int64_t>("seed")) : std::nullopt);
  return [map = Map(form), seeds, gives_mask](const Call &c) {
    const bool training = c.Has(2) && c.Number(2) != 0;
    const double ratio = !training ? 0 : c.Has(1) ? c.Number(1) : 0.5;
    if (!(ratio >= 0 && ratio < 1)) return RunOnHost(c);  // It has the words for that.
    const std::array numbers = {ratio > 0 ? seeds() : 0, WordOf(ratio)};
    const Array order = Counter(c.Out().shape());
    gives_mask ? map.Run({c.Out(), c.Out(1), c.In(0), order}, numbers) : map.Run({c.Out(), c.In(0), order}, numbers);
  };
}

}  // namespace

OpKernels RandomKernels() {
  return {
    {Defined("UniformReal", TypeSet::All(), Uniform), From(0)},
    {Defined("onnx.RandomUniform", TypeSet::All(), Uniform)},
    {Defined("onnx.RandomUniformLike", TypeSet::All(), Uniform)},
    {Defined("onnx.Dropout", kFloatTypes, Dropout, kernels::Layout::kLikeInput), From(1)},
  };
}

}  // namespace mindspore::runtime::cuda
