#pragma once

#include <string_view>

#include "abstract/abstract_value.h"
#include "symbolic/parse.h"

namespace mindspore::abstract {

/// Reads a tensor type such as `f32[batch, 3, 2*n]`. A `?` is a size of its own, which `unnamed` gives for its axis,
/// and `[...]` is an unknown rank. Throws UsageError for anything else.
AbstractTensorPtr ParseTypeSpec(std::string_view spec, const symbolic::NameResolver &resolve,
                                absl::FunctionRef<Dim(size_t axis)> unnamed);

/// The same, declaring each name as a symbol of `context`.
AbstractTensorPtr ParseTypeSpec(std::string_view spec, symbolic::Context &context);

}  // namespace mindspore::abstract
