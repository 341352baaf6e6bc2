#include "runtime/cpu/packed_weights.h"

#include <sys/mman.h>

#include <cmath>
#include <cstdlib>

#include "runtime/cpu/panels.h"
#include "runtime/cpu/small_products.h"
#include "runtime/cpu/winograd.h"
#include "utils/text.h"

namespace mindspore::runtime {
namespace {

int64_t RoundedUp(int64_t count, int64_t unit) { return (count + unit - 1) / unit * unit; }

/// A sparse filter goes the direct way, where its zeros hide the pixels under them. So do whole numbers, whose sums
/// stay exact there up to 2**24, as integer convolutions need.
bool IsFilterForWinograd(std::span<const float> filter) {
  constexpr float kNegligible = 0x1p-10F;
  std::array<float, 9> sizes{};
  size_t negligible = 0;
  for (size_t i = 0; i < filter.size(); i += sizes.size()) {
    float most = 0;
    for (size_t tap = 0; tap < sizes.size(); ++tap) {
      sizes[tap] += std::abs(filter[i + tap]);
      most = std::max(most, std::abs(filter[i + tap]));
    }
    for (const float tap : filter.subspan(i, sizes.size())) negligible += std::abs(tap) < kNegligible * most ? 1 : 0;
  }
  if (!std::ranges::all_of(sizes, [](float size) { return std::isfinite(size); })) return false;
  const auto [smallest, largest] = std::ranges::minmax(sizes);
  const auto is_whole = [](float tap) { return tap == std::trunc(tap); };
  return largest == 0 ||
         (AreOfASize(smallest, largest) && negligible <= filter.size() / 8 && !std::ranges::all_of(filter, is_whole));
}

}  // namespace

PackedWeights::PackedWeights(tensor::TensorPtr weight, Form form)
    : weight_(std::move(weight)),
      form_(form),
      columns_(weight_->shape()[form == Form::kMatrix ? 1 : 0]),
      depth_(form == Form::kWinograd ? kWinogradPoints * weight_->shape()[1] : weight_->ElementsNum() / columns_),
      panel_width_(form == Form::kDepthwise ? columns_ : BestPanelFunctions().panel_width) {}

void PackedWeights::Update(kernels::Splitter splitter) {
  const uint64_t version = weight_->version();
  if (version_ == version) return;
  const tensor::Tensor::Stored stored = weight_->Open();
  if (panels_ == nullptr) Allocate();
  is_ordinary_ = true;
  // A piece at a time, so that a weight in a file is never in memory but packed.
  constexpr int64_t kRowsPerPiece = 16;
  const int64_t rows = weight_->shape()[0];
  const int64_t length = weight_->ElementsNum() / rows;
  const int64_t step = form_ == Form::kMatrix ? kRowsPerPiece : panel_width_;
  kernels::ParallelFor(splitter, (rows + step - 1) / step, step * length, [&](int64_t begin, int64_t end) {
    std::vector<float> piece(std::min(step, rows) * length);
    for (int64_t first = begin * step; first < std::min(end * step, rows); first += step) {
      const int64_t count = std::min(step, rows - first);
      stored.whole.CopyOut(stored.part.substr(first * length * sizeof(float), count * length * sizeof(float)),
                           std::as_writable_bytes(std::span(piece)));
      form_ == Form::kMatrix ? PackRows(piece.data(), first, count) : PackPanel(piece.data(), first);
      if (!AreOrdinary(piece.data(), count)) is_ordinary_ = false;
    }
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

int64_t PackedWeights::WidthOf(int64_t column) const {
  return RoundedUp(std::min(panel_width_, columns_ - column), BestPanelFunctions().vector_width);
}

bool PackedWeights::AreOrdinary(const float *filters, int64_t count) const {
  const int64_t length = weight_->ElementsNum() / columns_;
  float largest = 0;
  if (form_ == Form::kFilters) BestWinogradFunctions().magnitudes(filters, 1, count * length, &largest);
  for (int64_t i = 0; form_ == Form::kWinograd && i < count; ++i) {
    if (!IsFilterForWinograd({filters + i * length, static_cast<size_t>(length)})) return false;
  }
  return std::isfinite(largest);
}

void PackedWeights::PackRows(const float *elements, int64_t first, int64_t count) const {
  for (int64_t column = 0; column < columns_; column += panel_width_) {
    const int64_t used = std::min(panel_width_, columns_ - column);
    const int64_t width = WidthOf(column);
    float *rows = panels_.get() + column * depth_ + first * width;
    if (used != width) std::fill_n(rows, width * count, 0);
    CopyMatrix(count, used, {elements + column, columns_, 1}, 1, rows, width);
  }
}

void PackedWeights::PackPanel(const float *elements, int64_t column) const {
  const int64_t used = std::min(panel_width_, columns_ - column);
  const int64_t width = WidthOf(column);
  float *panel = panels_.get() + column * depth_;
  if (used != width) std::fill_n(panel, width * depth_, 0);
  const int64_t channels = weight_->shape()[1];
  const int64_t length = weight_->ElementsNum() / columns_;
  const int64_t taps = length / channels;
  const int64_t apart = channels * width;
  for (int64_t tap = 0; tap < taps; ++tap) {
    CopyMatrix(channels, used, {elements + tap, taps, length}, 1, panel + tap * apart, width);
  }
  if (form_ != Form::kWinograd) return;
  for (int64_t i = 0; i < apart; i += BestPanelFunctions().vector_width)
    BestWinogradFunctions().filters(panel + i, apart);
}

}  // namespace mindspore::runtime
