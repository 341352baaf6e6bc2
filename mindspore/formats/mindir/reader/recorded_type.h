#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/report.h"
#include "formats/mindir/reader/term.h"

namespace mindspore::mindir::reader {

/// The type that MindSpore inferred for a value.
struct RecordedType {
  /// Monads and None have no data.
  enum class Kind : uint8_t { kAny, kTensor, kNumber, kTuple, kNoData };

  Kind kind = Kind::kAny;
  TypeId dtype = kTypeUnknown;
  /// Nothing for an unknown rank, and -1 for an unknown size.
  std::optional<ShapeVector> dims;
  std::vector<RecordedType> items;
};

/// What the file says of a node, and what the node came to.
struct Claim {
  std::string_view op;
  std::string_view where;
  RecordedType recorded;
  TermPtr result;
};

/// Adds a warning for each claim that the checked graph contradicts.
void CheckClaims(std::span<const Claim> claims, compiler::Report &report);

}  // namespace mindspore::mindir::reader
