#pragma once

// Tensors of strings. An element is a pointer, so the kernels that move elements serve strings too.

#include <functional>
#include <string>
#include <vector>

#include "kernels/array.h"

namespace mindspore::kernels {

/// Null stands for the empty string, so that zeroed memory is valid.
using StringElement = const std::string *;

constexpr TypeSet kStringType = {kObjectTypeString};

inline std::string_view TextOf(StringElement element) { return element != nullptr ? *element : std::string_view(); }
/// The elements of a contiguous array.
inline std::span<StringElement> StringsIn(const Array &array) {
  return {array.data<StringElement>(), static_cast<size_t>(array.size())};
}

/// Owns the strings that kernels make on this thread, until it ends. What outlives it needs `WithOwnStrings`.
class StringScope {
 public:
  StringScope();
  ~StringScope();
  StringScope(const StringScope &) = delete;
  StringScope &operator=(const StringScope &) = delete;

  static bool IsOpen();
  /// Throws UsageError unless a scope is open.
  static void Require();
  static StringElement Keep(std::string text);

 private:
  StringScope *outer_;
  std::vector<std::unique_ptr<std::string>> kept_;
};

/// An array that owns `strings`, which must fill `shape`.
Array StringArray(IntSpan shape, std::vector<std::string> strings);
/// For strings, a copy that owns them. Any other array as it is.
Array WithOwnStrings(Array array);

/// A constant whose strings are read on first use. They are not among its bytes, so no writer can store a pointer and
/// no file can supply one.
tensor::TensorPtr StringTensor(ShapeVector shape, std::function<std::vector<std::string>()> load);
/// A constant with a copy of these strings.
tensor::TensorPtr StringTensor(const Array &strings);
/// The elements of such a constant. Throws TypeError for a tensor of strings that was made otherwise.
Array StringsOf(const tensor::TensorPtr &constant);

/// `Copy` between strings and numbers. Throws ValueError for a string that is no number.
void ConvertStrings(const Array &from, const Array &to);

}  // namespace mindspore::kernels
