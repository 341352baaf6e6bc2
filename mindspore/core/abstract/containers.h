#pragma once

// Values that hold other values: ONNX's sequences, optionals and maps.

#include <optional>
#include <vector>

#include "abstract/join.h"

namespace mindspore::abstract {

using FreshSize = absl::FunctionRef<Dim()>;

class AbstractContainer : public AbstractBase {
 public:
  /// The dtype of the tensors inside.
  virtual TypeId dtype() const = 0;
  /// Whether the dtype is known, and every length and size is a formula of the input sizes.
  virtual bool is_exact() const = 0;
};

/// Any number of tensors of one dtype. Unlike a tuple or a list, which stands for its items, it is one value whose
/// length may change while the graph runs.
class AbstractTensorSequence final : public AbstractContainer {
 public:
  /// What holds for one axis of all the tensors. Where none is set, each tensor has a size of its own.
  struct Axis {
    /// The size that they all have. Even a fresh symbol claims that they are equal.
    std::optional<Dim> size;
    /// The sum of sizes that may differ.
    std::optional<Dim> total;
    /// With `total`: the size of all but the last tensor, which has the rest.
    std::optional<Dim> chunk;

    friend bool operator==(const Axis &, const Axis &) = default;
  };
  /// Nothing if the ranks are unknown or differ.
  using Axes = std::optional<std::vector<Axis>>;

  /// Of a longer sequence only the axes are kept, so that building one step by step has a bounded cost.
  static constexpr size_t kMaxItems = 1024;

  /// Each item is an AbstractTensor. They may differ in shape, and keep their contents.
  AbstractTensorSequence(TypeId dtype, AbstractBasePtrList items);
  AbstractTensorSequence(TypeId dtype, Dim length, Axes axes);
  /// The axes of tensors that all have the shape of `tensor`.
  static Axes AxesLike(const AbstractTensor &tensor);

  TypeId dtype() const override { return dtype_; }
  Dim length() const { return length_; }
  /// Null unless the tensors are known one by one.
  const AbstractBasePtrList *items() const { return items_ ? &*items_ : nullptr; }
  Axes axes() const;
  /// The sum of the sizes along one of `axes()`, if it is known.
  std::optional<Dim> Total(const Axis &axis) const { return axis.size ? length_ * *axis.size : axis.total; }
  /// The type of one of the tensors, with a fresh symbol wherever they may differ.
  AbstractTensorPtr AnyItem(FreshSize fresh) const;

  bool is_exact() const override;
  TypePtr BuildType() const override { return TypeIdToType(kObjectTypeList); }
  symbolic::Context *context() const override { return context_.get(); }
  AbstractBasePtr MapDims(DimMap map) const override;
  /// `sequence(float32[2], float32[3])`, or `sequence(n of float32[?, 3])` where `?` may differ between tensors.
  std::string ToString() const override;

 private:
  TypeId dtype_;
  Dim length_;
  std::optional<AbstractBasePtrList> items_;
  Axes axes_;
  symbolic::ContextPtr context_;
};

/// A tensor or a sequence, or nothing.
class AbstractOptional final : public AbstractContainer {
 public:
  AbstractOptional(AbstractBasePtr element, std::optional<bool> present);

  /// What it holds where it is not empty.
  const AbstractBasePtr &element() const { return element_; }
  /// Nothing if that depends on data.
  std::optional<bool> present() const { return present_; }

  TypeId dtype() const override;
  bool is_exact() const override;
  TypePtr BuildType() const override { return TypeIdToType(kObjectTypeOptional); }
  symbolic::Context *context() const override { return element_->context(); }
  AbstractBasePtr MapDims(DimMap map) const override;
  std::string ToString() const override;

 private:
  AbstractBasePtr element_;
  std::optional<bool> present_;
};

/// Scalars under keys.
class AbstractMap final : public AbstractContainer {
 public:
  AbstractMap(TypeId key, TypeId dtype) : key_(key), dtype_(dtype) {}

  TypeId key() const { return key_; }
  TypeId dtype() const override { return dtype_; }
  bool is_exact() const override { return dtype_ != kTypeUnknown; }
  TypePtr BuildType() const override { return TypeIdToType(kObjectTypeDictionary); }
  /// `map(int64 to float32)`
  std::string ToString() const override;

 private:
  TypeId key_;
  TypeId dtype_;
};

/// One map for each sample, as a classifier gives its scores.
class AbstractMapSequence final : public AbstractContainer {
 public:
  AbstractMapSequence(TypeId key, TypeId dtype, Dim length)
      : map_(key, dtype), length_(length), context_(symbolic::ContextOf({&length, 1})) {}

  const AbstractMap &map() const { return map_; }
  Dim length() const { return length_; }
  TypeId dtype() const override { return map_.dtype(); }
  bool is_exact() const override { return map_.is_exact() && !length_.depends_on_data(); }
  TypePtr BuildType() const override { return TypeIdToType(kObjectTypeList); }
  symbolic::Context *context() const override { return context_.get(); }
  AbstractBasePtr MapDims(DimMap map) const override;
  std::string ToString() const override;

 private:
  AbstractMap map_;
  Dim length_;
  symbolic::ContextPtr context_;
};

/// Whether nothing is known about `value`, not even that it is a tensor.
bool IsUnknown(const AbstractBase &value);

}  // namespace mindspore::abstract
