#include "kernels/random.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <mutex>
#include <optional>
#include <random>

#include "kernels/copy.h"
#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

struct Stream {
  std::mutex mutex;
  std::mt19937_64 generator{std::random_device()()};
};

Stream &SharedStream() {
  static Stream stream;
  return stream;
}

template <typename Distribution>
void Draw(const Call &call, Distribution distribution) {
  Stream &stream = SharedStream();
  const std::lock_guard lock(stream.mutex);
  std::generate_n(call.Out().data<float>(), call.Out().size(), [&] { return distribution(stream.generator); });
}

void UniformReal(const Call &call) { Draw(call, std::uniform_real_distribution<float>()); }

void StandardNormal(const Call &call) { Draw(call, std::normal_distribution<float>()); }

using Generator = std::mt19937_64;
using DrawFunction = void (*)(const Call &, Generator &, std::span<double> out);

/// An op with a seed keeps a generator, so that each run and each trip of a loop gets new numbers.
class RandomKernel : public Kernel {
 protected:
  template <typename Seed>
  RandomKernel(Call given, Seed /*type*/) : Kernel(std::move(given)) {
    using Bits = std::conditional_t<sizeof(Seed) == sizeof(uint32_t), uint32_t, uint64_t>;
    if (call().op().HasAttr("seed")) own_.emplace(std::bit_cast<Bits>(call().Attr<Seed>("seed")));
  }

  void WithGenerator(absl::FunctionRef<void(Generator &)> draw) const {
    if (own_) return draw(*own_);
    const std::lock_guard lock(SharedStream().mutex);
    draw(SharedStream().generator);
  }

 private:
  mutable std::optional<Generator> own_;
};

class DrawKernel final : public RandomKernel {
 public:
  DrawKernel(Call given, DrawFunction draw) : RandomKernel(std::move(given), float{}), draw_(draw) {}

 private:
  void Run() const override {
    const Array drawn = call().environment->Scratch(kNumberTypeFloat64, call().Out().shape());
    WithGenerator(
      [&](Generator &generator) { draw_(call(), generator, std::span(drawn.data<double>(), drawn.size())); });
    Copy(drawn, call().Out());
  }

  DrawFunction draw_;
};

KernelDef::Factory Drawing(DrawFunction draw) {
  return [draw](Call call) { return std::make_unique<DrawKernel>(std::move(call), draw); };
}

/// From 0 to below 1, with no more digits than `dtype` holds, since rounding could give 1.
double Fraction(Generator &generator, TypeId dtype = kNumberTypeFloat64) {
  const int digits = dtype == kNumberTypeFloat64   ? 53
                     : dtype == kNumberTypeFloat32 ? 24
                     : dtype == kNumberTypeFloat16 ? 11
                                                   : 8;
  return std::ldexp(static_cast<double>(generator() >> (64 - digits)), -digits);
}

void Uniform(const Call &call, Generator &generator, std::span<double> out) {
  const double low = call.Attr<float>("low");
  const double high = call.Attr<float>("high");
  for (double &value : out) value = low + (high - low) * Fraction(generator, call.Out().dtype());
}

void Normal(const Call &call, Generator &generator, std::span<double> out) {
  const double mean = call.Attr<float>("mean");
  const double scale = call.Attr<float>("scale");
  std::normal_distribution<double> standard;
  for (double &value : out) value = mean + scale * standard(generator);
}

std::span<double> FirstOperand(const Call &call) {
  const Array converted = call.environment->Scratch(kNumberTypeFloat64, call.In(0).shape());
  Copy(call.In(0), converted);
  return {converted.data<double>(), static_cast<size_t>(converted.size())};
}

void Bernoulli(const Call &call, Generator &generator, std::span<double> out) {
  std::ranges::transform(FirstOperand(call), out.begin(),
                         [&](double chance) { return Fraction(generator) < chance ? 1 : 0; });
}

void Multinomial(const Call &call, Generator &generator, std::span<double> out) {
  const std::span<double> logits = FirstOperand(call);
  const int64_t classes = call.In(0).shape()[1];
  const int64_t samples = call.Out().shape()[1];
  for (int64_t row = 0; row < call.In(0).shape()[0]; ++row) {
    const std::span<double> sums = logits.subspan(row * classes, classes);
    const double largest = std::ranges::max(sums);
    double total = 0;
    for (double &entry : sums) entry = total += std::exp(entry - largest);
    if (std::isnan(total)) throw ValueError(fmt::format("row {} of x has a NaN, or its maximum is not finite", row));
    for (double &value : out.subspan(row * samples, samples)) {
      const auto chosen = std::upper_bound(sums.begin(), sums.end() - 1, Fraction(generator) * total);
      value = static_cast<double>(chosen - sums.begin());
    }
  }
}

class DropoutKernel final : public RandomKernel {
 public:
  explicit DropoutKernel(Call given) : RandomKernel(std::move(given), int64_t{}) {}

 private:
  void Run() const override {
    const bool training = call().Has(2) && call().Number(2) != 0;
    const double ratio = !training ? 0 : call().Has(1) ? call().Number(1) : 0.5;
    if (std::isnan(ratio) || ratio < 0 || ratio >= 1) {
      throw ValueError(fmt::format("the ratio must be at least 0 and below 1, but is {}", ratio));
    }
    if (ratio > 0) return Drop(ratio);
    Copy(call().In(0), call().Out(), call().splitter());
    if (call().outputs.size() > 1) Fill(call().Out(1), 1);
  }

  void Drop(double ratio) const {
    const Array kept = call().environment->Scratch(kNumberTypeBool, call().In(0).shape());
    WithGenerator([&](Generator &generator) {
      std::generate_n(kept.data<bool>(), kept.size(), [&] { return Fraction(generator) >= ratio; });
    });
    const Array values = call().environment->Scratch(kNumberTypeFloat64, kept.shape());
    Copy(call().In(0), values, call().splitter());
    std::transform(kept.data<bool>(), kept.data<bool>() + kept.size(), values.data<double>(), values.data<double>(),
                   [ratio](bool keep, double value) { return keep ? value / (1 - ratio) : 0; });
    Copy(values, call().Out(), call().splitter());
    if (call().outputs.size() > 1) Copy(kept, call().Out(1));
  }
};

std::unique_ptr<Kernel> MakeDropout(Call call) { return std::make_unique<DropoutKernel>(std::move(call)); }

}  // namespace

void SeedRandomOps(uint64_t seed) {
  const std::lock_guard lock(SharedStream().mutex);
  SharedStream().generator.seed(seed);
}

uint64_t DrawSeed() {
  const std::lock_guard lock(SharedStream().mutex);
  return SharedStream().generator();
}

KernelDefs RandomKernels() {
  return {
    IF_KEPT(Portable, "onnx.RandomUniform", TypeSet::All(), Drawing(Uniform)),
    IF_KEPT(Portable, "onnx.RandomUniformLike", TypeSet::All(), Drawing(Uniform)),
    IF_KEPT(Portable, "onnx.RandomNormal", TypeSet::All(), Drawing(Normal)),
    IF_KEPT(Portable, "onnx.RandomNormalLike", TypeSet::All(), Drawing(Normal)),
    IF_KEPT(Portable, "onnx.Bernoulli", TypeSet::All(), Drawing(Bernoulli)),
    IF_KEPT(Portable, "onnx.Multinomial", TypeSet::All(), Drawing(Multinomial)),
    IF_KEPT(Portable, "onnx.Dropout", kWideFloatTypes | kHalfTypes, MakeDropout),

    IF_KEPT(Portable, "UniformReal", TypeSet::All(), DenseKernel(UniformReal)),
    IF_KEPT(Portable, "StandardNormal", TypeSet::All(), DenseKernel(StandardNormal)),
  };
}

}  // namespace mindspore::kernels
