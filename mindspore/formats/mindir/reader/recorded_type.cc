#include "formats/mindir/reader/recorded_type.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "compiler/check.h"
#include "utils/text.h"

namespace mindspore::mindir::reader {
namespace {

using TypeKind = RecordedType::Kind;

/// Another input size leaves a stale shape on every value, and a few warnings say as much as all.
constexpr size_t kMaxWarnings = 5;

std::string RecordedText(const RecordedType &type) {
  if (type.kind == TypeKind::kTuple) return "a tuple of " + Counted(type.items.size(), "item");
  if (type.kind == TypeKind::kNoData) return "no data";
  const auto spell = [](int64_t size) { return size < 0 ? "?" : std::to_string(size); };
  return fmt::format("{}[{}]", DTypeName(type.dtype), type.dims ? JoinText(*type.dims, ", ", spell) : "...");
}

std::string ActualText(const Term &term) {
  if (term.kind == Term::Kind::kTuple) return "a tuple of " + Counted(term.items.size(), "item");
  if (!term.is_computed()) return term.is_number() ? "a number" : "no data";
  return fmt::format("{}{}", DTypeName(TypeOf(term.node).dtype()), *TypeOf(term.node).shape());
}

bool Fits(const RecordedType &recorded, const Term &term) {
  if (recorded.kind == TypeKind::kNoData) return !term.is_computed() && term.kind != Term::Kind::kTuple;
  if (recorded.kind == TypeKind::kTuple) {
    return term.kind == Term::Kind::kNumbers ||
           (term.kind == Term::Kind::kTuple && term.items.size() == recorded.items.size());
  }
  // The width of a number is that of Python's or of a constant's encoding, as it comes.
  if (recorded.kind == TypeKind::kNumber) return term.is_number();
  if (!term.is_computed()) return term.is_number() && recorded.dims == ShapeVector();
  const abstract::AbstractTensor &type = TypeOf(term.node);
  const auto fits = [](int64_t size, Dim dim) { return size < 0 || !dim.is_static() || dim.value() == size; };
  return (recorded.dtype == kTypeUnknown || recorded.dtype == type.dtype()) &&
         (!recorded.dims || !type.has_rank() || std::ranges::equal(*recorded.dims, type.dims(), fits));
}

/// How the two differ, or nothing.
std::optional<std::string> Contradiction(const RecordedType &recorded, const Term &term, const std::string &part) {
  if (recorded.kind == TypeKind::kAny || IsUnknown(term)) return std::nullopt;
  if (!Fits(recorded, term)) {
    return fmt::format("{} is recorded as {}, but is {}", part, RecordedText(recorded), ActualText(term));
  }
  for (size_t i = 0; i < std::min(recorded.items.size(), term.items.size()); ++i) {
    if (auto found = Contradiction(recorded.items[i], *term.items[i], fmt::format("item {}", i))) return found;
  }
  return std::nullopt;
}

}  // namespace

void CheckClaims(std::span<const Claim> claims, compiler::Report &report) {
  const auto warn = [&report](std::string message, std::string_view where) {
    report.diagnostics.push_back({compiler::Diagnostic::Kind::kWarning, std::move(message), std::string(where)});
  };
  // A node is read once for each call of its graph.
  absl::flat_hash_set<const char *> contradicted;
  for (const auto &[op, where, recorded, result] : claims) {
    const std::optional<std::string> problem = Contradiction(recorded, *result, "its result");
    if (!problem || !contradicted.insert(where.data()).second || contradicted.size() > kMaxWarnings) continue;
    warn(fmt::format("{}: {}", compiler::NodeTitle(op, where), *problem), where);
  }
  if (contradicted.size() <= kMaxWarnings) return;
  warn(fmt::format("the recorded types of {} are contradicted too",
                   Counted(contradicted.size() - kMaxWarnings, "more node")),
       "");
}

}  // namespace mindspore::mindir::reader
