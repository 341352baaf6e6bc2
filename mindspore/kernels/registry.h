#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ir/primitive.h"
#include "kernels/kernel.h"

namespace mindspore::kernels {

/// Plain C++ that runs anywhere. It stands in for whatever a device has no kernel for.
constexpr std::string_view kPortable = "portable";

/// The order in memory that a kernel would like for its outputs. It must cope with any.
enum class Layout : uint8_t { kRowMajor, kLikeInput, kChannelsLast };

struct KernelDef {
  using Factory = std::function<std::unique_ptr<Kernel>(Call)>;

  std::string op;
  std::string device{kPortable};
  /// The values of `Call::KernelDType` that it serves. A kernel for all of them also serves calls that have none.
  TypeSet dtypes;
  Factory make;
  Layout layout = Layout::kRowMajor;
  /// Each output element depends only on the same element of the inputs, so it may overwrite one of equal layout.
  bool elementwise = false;
};

/// Computes an op on contiguous arrays. It sees float32 in place of float16 and bfloat16.
using KernelFunction = void (*)(const Call &);
/// See `Kernel::ResolveSizes`.
using SizeFunction = void (*)(const Call &, Extents &shape);

/// Makes a kernel of a function, which copies and converts the arrays as needed around it.
KernelDef::Factory DenseKernel(KernelFunction run, SizeFunction sizes = nullptr);
/// The same for a function that copes with any strides, and with all of its dtypes.
KernelDef::Factory StridedKernel(KernelFunction run, SizeFunction sizes = nullptr);

/// Adds a kernel, which goes before earlier ones for the same op, device and dtype. Throws UsageError for an unknown
/// op.
void RegisterKernel(KernelDef kernel);

/// The kernel of `device`, or else the portable one, or else null.
const KernelDef *FindKernel(std::string_view op, std::string_view device, TypeId dtype);
/// The same. Failing that, halves use the float32 kernel and a composite op its expansion. Throws TypeError otherwise.
const KernelDef &KernelFor(const Call &call, std::string_view device);

/// A kernel for `primitive` over these arrays. The inputs need their dtypes, and it throws if those do not fit.
std::unique_ptr<Kernel> MakeKernel(const Primitive &primitive, const std::vector<const Array *> &inputs,
                                   const std::vector<Array *> &outputs, std::string_view device = kPortable);

/// The op behind a primitive, with its attributes checked. Throws ValueError for an unknown one.
std::shared_ptr<const ops::BoundOp> Bind(const Primitive &primitive);

}  // namespace mindspore::kernels
