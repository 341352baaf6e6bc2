#pragma once

#include <atomic>
#include <memory>

#include "kernels/environment.h"

namespace mindspore::runtime {

/// A weight as a matrix, cut into the panels that `PanelFunctions` read from start to end.
class PackedWeights {
 public:
  enum class Form : uint8_t {
    kMatrix,
    kTransposedMatrix,
    /// `[out, in, *kernel]`, with a row for each tap and input channel.
    kFilters,
    /// `[channels, 1, *kernel]`, as one panel with a row for each tap.
    kDepthwise,
    /// `[out, in, 3, 3]`, with a row for each point of Winograd's transform and input channel.
    kWinograd,
  };

  PackedWeights(tensor::TensorPtr weight, Form form);

  /// Packs the weight if it has changed since the last time. Throws if it cannot be read.
  void Update(kernels::Splitter splitter);

  const tensor::Tensor &weight() const { return *weight_; }
  Form form() const { return form_; }
  int64_t depth() const { return depth_; }
  int64_t columns() const { return columns_; }
  /// Whether a `kFilters` is finite, or each filter of a `kWinograd` gives what the direct method does.
  bool is_ordinary() const { return is_ordinary_; }
  /// The length of the rows of the panel whose first column is this.
  int64_t WidthOf(int64_t column) const;
  /// The panel whose first column is this.
  const float *Panel(int64_t column) const { return panels_.get() + column * depth_; }

 private:
  void Allocate();
  /// From a few whole rows of a `kMatrix`.
  void PackRows(const float *elements, int64_t first, int64_t count) const;
  /// From the elements of the panel's own columns, which the other forms keep together.
  void PackPanel(const float *elements, int64_t column) const;
  bool AreOrdinary(const float *filters, int64_t count) const;

  tensor::TensorPtr weight_;
  Form form_;
  int64_t columns_;
  int64_t depth_;
  int64_t panel_width_;
  std::shared_ptr<float> panels_;
  std::atomic<bool> is_ordinary_ = true;
  std::optional<uint64_t> version_;
};

}  // namespace mindspore::runtime
