#include "runtime/cpu/instruction_sets.h"

#include <fmt/ranges.h>
#include <hwy/targets.h>

#include <cstdlib>

#include "utils/text.h"

#if HWY_ARCH_X86
#include <cpuid.h>
#endif

namespace mindspore::runtime {
namespace {

std::string_view MaxInstructionSet() {
  const char *given = std::getenv("PRIMIR_MAX_ISA");
  return given != nullptr ? given : "";
}

}  // namespace

void LimitInstructionSets() {
  constexpr auto kNames = std::to_array<std::string_view>({"portable", "avx2", "avx2-vnni", "avx512", "avx512-vnni"});
  const std::string_view most = MaxInstructionSet();
  if (most.empty()) return;
  if (std::ranges::find(kNames, most) == kNames.end()) {
    throw UsageError(
      fmt::format("PRIMIR_MAX_ISA is '{}', but must be one of {}", Escaped(most), fmt::join(kNames, ", ")));
  }
  if (most.starts_with("avx512")) return;
  // Better targets have lower bits, and each version of Highway adds some.
  constexpr int64_t kAboveAvx2 = HWY_AVX2 - 1;
  hwy::DisableTargets(kAboveAvx2 | (most == "portable" ? HWY_AVX2 | HWY_SSE4 | HWY_SSSE3 : 0));
}

bool HasByteProducts([[maybe_unused]] int vector_bits) {
#if HWY_ARCH_X86
  if (!MaxInstructionSet().empty() && !MaxInstructionSet().ends_with("vnni")) return false;
  constexpr unsigned kFeatures = 7;
  unsigned a = 0, b = 0, c = 0, d = 0;
  if (vector_bits == 512) return __get_cpuid_count(kFeatures, 0, &a, &b, &c, &d) != 0 && (c & bit_AVX512VNNI) != 0;
  return vector_bits == 256 && __get_cpuid_count(kFeatures, 1, &a, &b, &c, &d) != 0 && (a & bit_AVXVNNI) != 0;
#else
  return false;
#endif
}

}  // namespace mindspore::runtime
