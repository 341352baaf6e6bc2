#include "runtime/cpu/packed_weights.h"

#include <sys/mman.h>

#include <cstdlib>

#include "runtime/cpu/panels.h"
#include "runtime/cpu/small_products.h"
#include "utils/text.h"

namespace mindspore::runtime {
namespace {

int64_t RoundedUp(int64_t count, int64_t unit) { return (count + unit - 1) / unit * unit; }

}  // namespace

PackedWeights::PackedWeights(tensor::TensorPtr weight, Form form)
    : weight_(std::move(weight)),
      form_(form),
      columns_(weight_->shape()[form == Form::kMatrix ? 1 : 0]),
      depth_(weight_->ElementsNum() / columns_),
      panel_width_(form == Form::kDepthwise ? columns_ : BestPanelFunctions().panel_width) {}

void PackedWeights::Update(kernels::Splitter splitter) {
  const uint64_t version = weight_->version();
  if (version_ == version) return;
  weight_->Peek([&](const void *data) {
    const auto *elements = static_cast<const float *>(data);
    if (panels_ == nullptr) Allocate();
    kernels::ParallelFor(splitter, (columns_ + panel_width_ - 1) / panel_width_, panel_width_ * depth_,
                         [&](int64_t begin, int64_t end) {
                           for (int64_t panel = begin; panel < end; ++panel) PackPanel(elements, panel * panel_width_);
                         });
  });
  version_ = version;
}

void PackedWeights::Allocate() {
  constexpr int64_t kHugePage = 2 << 20;
  const int64_t bytes = RoundedUp(columns_, BestPanelFunctions().vector_width) * depth_ * int64_t{sizeof(float)};
  void *block = nullptr;
  if (posix_memalign(&block, bytes >= kHugePage ? kHugePage : kernels::kAlignment, bytes) != 0) {
    throw AllocationError(fmt::format("cannot allocate {} to pack {}", Counted(bytes, "byte"), *weight_));
  }
  // Huge pages are filled and streamed through faster.
  if (bytes >= kHugePage) madvise(block, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  panels_ = {static_cast<float *>(block), std::free};
}

void PackedWeights::PackPanel(const float *elements, int64_t column) const {
  const int64_t used = std::min(panel_width_, columns_ - column);
  const int64_t width = RoundedUp(used, BestPanelFunctions().vector_width);
  float *panel = panels_.get() + column * depth_;
  if (used != width) std::fill_n(panel, width * depth_, 0);
  if (form_ == Form::kMatrix) return CopyMatrix(depth_, used, {elements + column, columns_, 1}, 1, panel, width);
  const int64_t channels = weight_->shape()[1];
  const int64_t taps = depth_ / channels;
  for (int64_t tap = 0; tap < taps; ++tap) {
    CopyMatrix(channels, used, {elements + column * depth_ + tap, taps, depth_}, 1, panel + tap * channels * width,
               width);
  }
}

}  // namespace mindspore::runtime
