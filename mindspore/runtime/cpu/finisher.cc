#include "runtime/cpu/finisher.h"

namespace mindspore::runtime {

Finisher::Finisher(const fused::Epilogue &epilogue)
    : least(epilogue.least), most(epilogue.most), activation_(RowProgram::OfSupported(epilogue.activation)) {
  std::ranges::transform(epilogue.constants, std::back_inserter(constants_), kernels::Array::FromTensor);
}

void Finisher::Activate(float *start, int64_t rows, int64_t length, int64_t down) const {
  if (!activates()) return;
  Strips leaves = {{reinterpret_cast<std::byte *>(start), 1, sizeof(float)}};
  for (const kernels::Array &constant : constants_) leaves.push_back({constant.bytes(), 0, constant.item_size()});
  if (length == down) return activation_.Run(leaves, leaves[0], rows * length);
  for (int64_t row = 0; row < rows; ++row, leaves[0].start += down * leaves[0].item_size)
    activation_.Run(leaves, leaves[0], length);
}

}  // namespace mindspore::runtime
