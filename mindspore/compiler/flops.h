#pragma once

// The arithmetic of one checked node, as a formula of the input sizes. Private to the project.

#include <optional>

#include "abstract/abstract_value.h"
#include "ir/anf.h"

namespace mindspore::compiler {

/// Products, convolutions, recurrent layers and attention count 2 for each multiply-add, whatever the dtype, and
/// nothing for a bias. Other ops count a few for each floating-point element, and moving data is free. A composite
/// without a formula of its own costs what its expansion does.
///
/// Nothing if a shape is unknown, the op has no formula, or the count overflows. Sub-graphs are not entered.
std::optional<Dim> KnownFlopsOf(const CNode &node);

/// The same, with 0 for what is unknown. It does not throw.
inline Dim FlopsOf(const CNode &node) { return KnownFlopsOf(node).value_or(0); }

}  // namespace mindspore::compiler
