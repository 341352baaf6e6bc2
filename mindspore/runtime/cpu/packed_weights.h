#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "kernels/environment.h"
#include "runtime/cpu/small_products.h"

namespace mindspore::runtime {

/// A weight in the form that a kernel reads. Kernels on several threads may share it.
class PackedOnce {
 public:
  virtual ~PackedOnce() = default;

  /// Packs the weight if it has changed since the last time. Throws if it cannot be read.
  void Update(kernels::Splitter splitter);

 protected:
  virtual uint64_t Version() const = 0;
  virtual void Pack(kernels::Splitter splitter) = 0;

  /// Only the first call has an effect.
  void Allocate(int64_t bytes, const tensor::Tensor &weight);
  template <typename T>
  T *storage() const {
    return static_cast<T *>(storage_.get());
  }

 private:
  std::shared_ptr<void> storage_;
  std::mutex packing_;
  std::atomic<uint64_t> version_ = UINT64_MAX;
};

/// How many floats the panels of such a matrix take.
int64_t PanelsSize(int64_t depth, int64_t columns);
void PackPanels(Matrix matrix, int64_t depth, int64_t columns, float *panels);

/// A weight as a matrix, cut into the panels that `PanelFunctions` read from start to end.
class PackedWeights final : public PackedOnce {
 public:
  enum class Form : uint8_t {
    kMatrix,
    kTransposedMatrix,
    /// `[out, in, *kernel]`, with a row for each tap and input channel.
    kFilters,
    /// The same from `[in, out, *kernel]`.
    kTransposedFilters,
    /// Those two with their columns one after another, for `multiply_by_columns`.
    kNarrowFilters,
    kNarrowTransposedFilters,
    /// `[channels, 1, *kernel]`, as one panel with a row for each tap.
    kDepthwise,
    /// `[out, in, 3, 3]`, with a row for each point of Winograd's transform and input channel.
    kWinograd,
  };

  PackedWeights(tensor::TensorPtr weight, Form form);

  const tensor::Tensor &weight() const { return *weight_; }
  Form form() const { return form_; }
  bool is_narrow() const { return form_ == Form::kNarrowFilters || form_ == Form::kNarrowTransposedFilters; }
  int64_t depth() const { return depth_; }
  int64_t columns() const { return columns_; }
  /// Whether filters are finite, or each filter of a `kWinograd` gives what the direct method does.
  bool is_ordinary() const { return is_ordinary_; }
  /// The length of the rows of the panel whose first column is this.
  int64_t WidthOf(int64_t column) const;
  /// The panel whose first column is this.
  const float *Panel(int64_t column) const { return storage<float>() + column * depth_; }

 private:
  uint64_t Version() const override { return weight_->version(); }
  void Pack(kernels::Splitter splitter) override;
  bool HasColumnsFirst() const {
    return form_ != Form::kMatrix && form_ != Form::kTransposedFilters && form_ != Form::kNarrowTransposedFilters;
  }
  /// Where the entry in this row and column lies.
  float *At(int64_t row, int64_t column) const;
  /// From a few whole rows of the tensor, for the forms of convolutions that are seldom large.
  void PackEntries(const float *elements, int64_t first, int64_t count) const;
  /// From a few whole rows of a `kMatrix`.
  void PackRows(const float *elements, int64_t first, int64_t count) const;
  /// From the elements of the panel's own columns, which the other forms keep together.
  void PackPanel(const float *elements, int64_t column) const;
  bool AreOrdinary(const float *filters, int64_t count, int64_t length) const;

  tensor::TensorPtr weight_;
  Form form_;
  int64_t columns_;
  int64_t depth_;
  int64_t panel_width_;
  std::atomic<bool> is_ordinary_ = true;
};

}  // namespace mindspore::runtime
