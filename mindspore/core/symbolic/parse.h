#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "symbolic/dim.h"

namespace mindspore::symbolic {

/// Gives the dim that a name stands for, or nothing if it has no meaning.
using NameResolver = std::function<std::optional<Dim>(std::string_view name)>;

/// Reads the syntax of `Dim::ToString`: integers, names, `+ - * // %`, `min`, `max` and `broadcast`.
/// Gives nothing if `text` is not such a formula, uses a name without meaning, divides by zero or overflows.
std::optional<Dim> ParseDim(std::string_view text, const NameResolver &resolve);

}  // namespace mindspore::symbolic
