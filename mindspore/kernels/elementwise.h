#pragma once

// Element-wise ops and reductions are a function on rows, and the loops around it.

#include <optional>

#include "kernels/loop_nest.h"
#include "kernels/registry.h"

namespace mindspore::kernels {

/// The op's float attributes, in the order of their declaration.
using RowParameters = std::array<float, 2>;
/// Array 0 of the row is the output, and the inputs follow.
using RowFunction = void (*)(const Row &, const RowParameters &);
/// Picks the function for a call's dtypes and attributes.
using RowChooser = std::function<RowFunction(const Call &)>;

/// A kernel that applies a function to the broadcast inputs.
KernelDef ElementwiseKernel(std::string op, TypeSet dtypes, RowChooser choose, std::string_view device = kPortable);

/// All that such a kernel does to a row.
struct RowOp {
  RowFunction function;
  RowParameters parameters;
};
/// Nothing for any other kernel.
std::optional<RowOp> RowOpOf(const Kernel &kernel);

/// Combines the elements of the input into `output`, which holds the starting values. Array 0 of a row is the input,
/// and array 1 the output, with a step of 0 along a reduced axis. Gives how many elements went into each result.
int64_t Accumulate(const Call &call, const Array &output, LoopNest::RowBody combine);

/// For each axis of the first operand of a reduction, whether it is reduced.
absl::InlinedVector<bool, 8> ReducedAxes(const Call &call);

}  // namespace mindspore::kernels
