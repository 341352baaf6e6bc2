#pragma once

#include "abstract/abstract_value.h"

namespace mindspore::abstract {

/// Gives a dim that stands for either of two different ones.
using DimJoin = absl::FunctionRef<Dim(Dim, Dim)>;

/// What is known about a value that is either `a` or `b`. Sizes that agree are kept, axis by axis; different ranks give
/// an unknown rank. Throws TypeError if the dtypes or the kinds of value differ.
AbstractBasePtr Join(const AbstractBasePtr &a, const AbstractBasePtr &b, DimJoin join_dims);

/// The same, with a fresh symbol for each pair of different sizes.
AbstractBasePtr Join(const AbstractBasePtr &a, const AbstractBasePtr &b);

/// `value` with its formulas in `context`.
AbstractBasePtr Import(const AbstractBasePtr &value, symbolic::Context &context);

}  // namespace mindspore::abstract
