#include "runtime/cuda/kernel_headers.h"

#include <array>

namespace mindspore::runtime::cuda {

std::span<const KernelHeader> KernelHeaders() {
  static constexpr auto kHeaders = std::to_array<KernelHeader>({
#include "kernel_headers.inc"
  });
  return kHeaders;
}

}  // namespace mindspore::runtime::cuda
