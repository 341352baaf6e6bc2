#include "kernels/random.h"

#include <mutex>
#include <random>

#include "kernels/portable/families.h"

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

}  // namespace

void SeedRandomOps(uint64_t seed) {
  const std::lock_guard lock(SharedStream().mutex);
  SharedStream().generator.seed(seed);
}

KernelDefs RandomKernels() {
  return {
    IF_KEPT(Portable, "UniformReal", TypeSet::All(), DenseKernel(UniformReal)),
    IF_KEPT(Portable, "StandardNormal", TypeSet::All(), DenseKernel(StandardNormal)),
  };
}

}  // namespace mindspore::kernels
