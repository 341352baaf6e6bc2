#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "abstract/abstract_value.h"
#include "kernels/environment.h"
#include "ops/bound_op.h"

namespace mindspore::kernels {

/// An op and the arrays that it works on. The arrays must outlive the kernel, and may change shape between runs.
struct Call {
  std::shared_ptr<const ops::BoundOp> bound_op;
  /// Null for an operand that is left out or is no tensor.
  absl::InlinedVector<const Array *, 4> inputs;
  absl::InlinedVector<Array *, 2> outputs;
  /// The operands that are no tensors, such as a dtype, by position. May be shorter than `inputs`.
  AbstractBasePtrList values;
  /// If it is null, the kernel gets one of its own.
  std::shared_ptr<Environment> environment;

  const ops::BoundOp &op() const { return *bound_op; }
  template <typename T>
  T Attr(std::string_view name) const {
    return bound_op->Attr<T>(name);
  }
  /// A bool attribute, which is false for an op that does not declare it.
  bool Flag(std::string_view name) const { return bound_op->HasAttr(name) && Attr<bool>(name); }

  bool Has(size_t i) const { return i < inputs.size() && inputs[i] != nullptr; }
  const Array &In(size_t i) const { return *inputs[i]; }
  const Array &Out(size_t i = 0) const { return *outputs[i]; }
  /// The elements of an operand of sizes or axes.
  Extents Ints(size_t i) const;
  /// The value of an operand with one element.
  double Number(size_t i) const;
  /// The dtype by which a kernel is chosen: that of the op's first type variable, or else of its first operand.
  TypeId KernelDType() const;

  Splitter splitter() const { return environment->splitter(); }
  template <typename T>
  std::span<T> Scratch(int64_t count) const {
    return environment->Scratch<T>(count);
  }
};

/// `axis`, which may count from the end, as an index.
inline size_t AxisIndex(int64_t axis, size_t rank) { return axis < 0 ? axis + rank : axis; }

/// Computes one op. Call `configure`, allocate the outputs, and call `execute`.
class Kernel {
 public:
  explicit Kernel(Call call);
  virtual ~Kernel() = default;
  Kernel(const Kernel &) = delete;
  Kernel &operator=(const Kernel &) = delete;

  const Call &call() const { return call_; }

  /// Checks the inputs by the op's inference rule, and gives the outputs their dtypes and shapes. An output that
  /// already has them keeps its strides and storage. Inputs that decide a size need their values by now.
  void configure();
  /// Takes the place of `configure` for a caller that has set the outputs' shapes itself.
  virtual void prepare() {}
  /// Writes the outputs.
  void execute() const;

 protected:
  virtual void Run() const = 0;
  /// Fills in the sizes of the first output that the rule left at -1, by looking at the data.
  virtual void ResolveSizes(Extents &shape) const;

 private:
  template <typename Work>
  void WithScratch(Work work) const;

  Call call_;
};

/// What inference is told about an array: its dtype, its shape and, if it is small, its elements.
AbstractBasePtr Describe(const Array &array);

}  // namespace mindspore::kernels
