#pragma once

#include <fmt/format.h>

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "utils/namespace.h"

namespace mindspore {

template <typename T>
concept Printable = requires(const T &value) {
  { value.ToString() } -> std::convertible_to<std::string>;
};

/// The texts that `spell` gives for the items, with `separator` between them.
template <typename Range, typename Spell>
std::string JoinText(const Range &items, std::string_view separator, Spell spell) {
  std::string text;
  std::string_view gap;
  for (const auto &item : items) {
    text += gap;
    text += spell(item);
    gap = separator;
  }
  return text;
}

/// `[1, 2, 3]`
template <typename Range>
std::string ListText(const Range &items) {
  return "[" + JoinText(items, ", ", [](const auto &item) { return fmt::format("{}", item); }) + "]";
}

/// `1 axis`, `2 axes`. The plural defaults to the singular with an s.
std::string Counted(size_t count, std::string_view singular, std::string_view plural = {});

/// A user's text with control characters spelt out, so that a name cannot start a line or steer a terminal.
std::string Escaped(std::string_view text);

}  // namespace mindspore

template <mindspore::Printable T>
struct fmt::formatter<T> : fmt::formatter<fmt::string_view> {
  auto format(const T &value, fmt::format_context &context) const {
    return fmt::formatter<fmt::string_view>::format(value.ToString(), context);
  }
};
