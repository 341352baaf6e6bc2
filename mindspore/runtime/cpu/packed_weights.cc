#include "runtime/cpu/packed_weights.h"

#include <cmath>
#include <cstdlib>

#include "kernels/copy.h"
#include "runtime/cpu/panels.h"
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

void PackedOnce::Update(kernels::Splitter splitter) {
  const uint64_t version = Version();
  if (version_ == version) return;
  const std::lock_guard lock(packing_);
  if (version_ != version) Pack(splitter);
  version_ = version;
}

void PackedOnce::Allocate(int64_t bytes, const tensor::Tensor &weight) {
  if (storage_ != nullptr) return;
  void *block = nullptr;
  // Not huge pages: runs are no faster for them, and a virtual machine takes four times as long to provide fresh ones.
  if (posix_memalign(&block, kernels::kAlignment, bytes) != 0) {
    throw AllocationError(fmt::format("cannot allocate {} to pack {}", Counted(bytes, "byte"), weight));
  }
  storage_ = {block, std::free};
}

int64_t PanelsSize(int64_t depth, int64_t columns) {
  return RoundedUp(columns, BestPanelFunctions().vector_width) * depth;
}

void PackPanels(Matrix matrix, int64_t depth, int64_t columns, float *panels) {
  const PanelFunctions &functions = BestPanelFunctions();
  for (int64_t column = 0; column < columns; column += functions.panel_width) {
    const int64_t used = std::min(functions.panel_width, columns - column);
    const int64_t width = RoundedUp(used, functions.vector_width);
    if (used != width) std::fill_n(panels + column * depth, width * depth, 0);
    CopyMatrix(depth, used, {matrix.data + column * matrix.across, matrix.down, matrix.across}, 1,
               panels + column * depth, width);
  }
}

PackedWeights::PackedWeights(tensor::TensorPtr weight, Form form)
    : weight_(std::move(weight)),
      form_(form),
      columns_(weight_->shape()[HasColumnsFirst() ? 0 : 1]),
      depth_(form == Form::kWinograd ? kWinogradPoints * weight_->shape()[1] : weight_->ElementsNum() / columns_),
      panel_width_(form == Form::kDepthwise ? columns_ : BestPanelFunctions().panel_width) {}

void PackedWeights::Pack(kernels::Splitter splitter) {
  const tensor::Tensor::Stored stored = weight_->Open();
  const int64_t size = is_narrow() ? depth_ * columns_ : PanelsSize(depth_, columns_);
  Allocate(size * int64_t{sizeof(float)}, *weight_);
  if (form_ == Form::kTransposedFilters) std::fill_n(storage<float>(), size, 0);
  is_ordinary_ = true;
  // A piece at a time, so that a weight in a file is never in memory but packed.
  constexpr int64_t kRowsPerPiece = 16;
  const int64_t rows = weight_->shape()[0];
  const int64_t length = weight_->ElementsNum() / rows;
  const int64_t step = HasColumnsFirst() ? panel_width_ : kRowsPerPiece;
  kernels::ParallelFor(splitter, (rows + step - 1) / step, step * length, [&](int64_t begin, int64_t end) {
    const kernels::Array given = kernels::Array::Empty(weight_->data_type(), {std::min(step, rows), length});
    const kernels::Array piece =
      given.dtype() == kNumberTypeFloat32 ? given : kernels::Array::Empty(kNumberTypeFloat32, given.shape());
    const int64_t row_bytes = length * given.item_size();
    for (int64_t first = begin * step; first < std::min(end * step, rows); first += step) {
      const int64_t count = std::min(step, rows - first);
      stored.whole.CopyOut(stored.part.substr(first * row_bytes, count * row_bytes),
                           {given.bytes(), given.byte_size()});
      if (piece.bytes() != given.bytes()) kernels::Copy(given, piece);
      const float *elements = piece.data<float>();
      if (form_ == Form::kMatrix) {
        PackRows(elements, first, count);
      } else {
        is_narrow() || !HasColumnsFirst() ? PackEntries(elements, first, count) : PackPanel(elements, first);
      }
      if (!AreOrdinary(elements, count, length)) is_ordinary_ = false;
    }
  });
}

float *PackedWeights::At(int64_t row, int64_t column) const {
  if (is_narrow()) return storage<float>() + column * depth_ + row;
  const int64_t first = column / panel_width_ * panel_width_;
  return storage<float>() + first * depth_ + row * WidthOf(first) + column - first;
}

void PackedWeights::PackEntries(const float *elements, int64_t first, int64_t count) const {
  const int64_t channels = weight_->shape()[HasColumnsFirst() ? 1 : 0];
  const int64_t taps = depth_ / channels;
  for (int64_t outer = first; outer < first + count; ++outer) {
    for (int64_t inner = 0; inner < weight_->shape()[1]; ++inner) {
      const auto [column, channel] = HasColumnsFirst() ? std::pair(outer, inner) : std::pair(inner, outer);
      float *to = At(channel, column);
      const int64_t apart = channels * (is_narrow() ? 1 : WidthOf(column / panel_width_ * panel_width_));
      for (int64_t tap = 0; tap < taps; ++tap) to[tap * apart] = *elements++;
    }
  }
}

int64_t PackedWeights::WidthOf(int64_t column) const {
  return RoundedUp(std::min(panel_width_, columns_ - column), BestPanelFunctions().vector_width);
}

bool PackedWeights::AreOrdinary(const float *filters, int64_t count, int64_t length) const {
  float largest = 0;
  if (form_ == Form::kFilters || form_ == Form::kTransposedFilters || is_narrow())
    BestWinogradFunctions().magnitudes(filters, 1, count * length, &largest);
  for (int64_t i = 0; form_ == Form::kWinograd && i < count; ++i) {
    if (!IsFilterForWinograd({filters + i * length, static_cast<size_t>(length)})) return false;
  }
  return std::isfinite(largest);
}

void PackedWeights::PackRows(const float *elements, int64_t first, int64_t count) const {
  for (int64_t column = 0; column < columns_; column += panel_width_) {
    const int64_t used = std::min(panel_width_, columns_ - column);
    const int64_t width = WidthOf(column);
    float *rows = storage<float>() + column * depth_ + first * width;
    if (used != width) std::fill_n(rows, width * count, 0);
    CopyMatrix(count, used, {elements + column, columns_, 1}, 1, rows, width);
  }
}

void PackedWeights::PackPanel(const float *elements, int64_t column) const {
  const int64_t used = std::min(panel_width_, columns_ - column);
  const int64_t width = WidthOf(column);
  float *panel = storage<float>() + column * depth_;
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
