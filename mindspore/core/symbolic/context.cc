#include "symbolic/context.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "symbolic/interner.h"
#include "utils/text.h"

namespace mindspore::symbolic {
namespace {

// Formulas are Python expressions, so Python's keywords and the three functions are taken.
constexpr auto kTakenWords = std::to_array<std::string_view>(
  {"min",   "max",   "broadcast", "False",    "None",   "True",  "and",  "as",     "assert",   "async",
   "await", "break", "class",     "continue", "def",    "del",   "elif", "else",   "except",   "finally",
   "for",   "from",  "global",    "if",       "import", "in",    "is",   "lambda", "nonlocal", "not",
   "or",    "pass",  "raise",     "return",   "try",    "while", "with", "yield"});

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

}  // namespace

struct Context::Symbols {
  absl::flat_hash_map<std::string, Dim> by_name;
  absl::flat_hash_map<uint64_t, Dim> by_fresh_id;
  absl::flat_hash_set<std::string> reserved;
  size_t fresh_names = 0;

  bool Taken(const std::string &name) const { return by_name.contains(name) || reserved.contains(name); }
};

Context::Context() : interner_(std::make_unique<Interner>(this)), symbols_(std::make_unique<Symbols>()) {}

Context::~Context() = default;

ContextPtr Context::Create() { return ContextPtr(new Context()); }

Dim Context::Symbol(std::string_view name, Interval range) {
  if (const std::optional<Dim> known = FindSymbol(name)) {
    if (known->depends_on_data() || known->range() != range) {
      throw UsageError(fmt::format("the symbol {} is already declared, with another meaning or range", name));
    }
    return *known;
  }
  if (!IsSymbolName(name)) throw UsageError(fmt::format("'{}' cannot be the name of a symbol", Escaped(name)));
  if (range.empty()) throw UsageError(fmt::format("the range of the symbol {} is empty", name));
  return AddSymbol(std::string(name), range, 0);
}

std::optional<Dim> Context::FindSymbol(std::string_view name) const {
  const auto found = symbols_->by_name.find(std::string(name));
  if (found == symbols_->by_name.end()) return std::nullopt;
  return found->second;
}

Dim Context::Fresh(Interval range) {
  static std::atomic<uint64_t> last_id{0};
  return range.is_point() ? Dim(range.lo) : AddFresh(range, ++last_id);
}

void Context::Reserve(std::string_view name) { symbols_->reserved.emplace(name); }

std::string Context::UnusedName(std::string_view wish) const {
  std::string stem(wish);
  std::ranges::replace_if(stem, std::not_fn(IsWordCharacter), '_');
  if (!IsSymbolName(stem)) stem.insert(0, "_");
  std::string name = stem;
  for (size_t suffix = symbols_->by_name.size(); symbols_->Taken(name); ++suffix) {
    name = fmt::format("{}_{}", stem, suffix);
  }
  return name;
}

Dim Context::Import(Dim dim) {
  if (dim.is_static() || dim.context() == this) return dim;
  return MapAtoms(dim, [this](const Atom &atom) {
    if (atom.fresh_id != 0) {
      const auto found = symbols_->by_fresh_id.find(atom.fresh_id);
      return found != symbols_->by_fresh_id.end() ? found->second : AddFresh(atom.range, atom.fresh_id);
    }
    if (atom.is_symbol()) return Symbol(atom.name, atom.range);
    Atom::Args args = atom.args;
    for (Dim &arg : args) arg = Import(arg);
    return Apply(atom.kind, args);
  });
}

Dim Context::AddSymbol(const std::string &name, Interval range, uint64_t fresh_id) {
  const Dim dim =
    interner_->Add({.range = range, .name = name, .fresh_id = fresh_id, .depends_on_data = fresh_id != 0}).dim;
  symbols_->by_name.emplace(name, dim);
  return dim;
}

Dim Context::AddFresh(Interval range, uint64_t fresh_id) {
  std::string name;
  while (name.empty() || symbols_->Taken(name)) name = fmt::format("unk{}", symbols_->fresh_names++);
  const Dim dim = AddSymbol(name, range, fresh_id);
  symbols_->by_fresh_id.emplace(fresh_id, dim);
  ++fresh_count_;
  return dim;
}

ContextPtr ContextOf(DimSpan dims) {
  const auto symbolic = std::ranges::find_if_not(dims, &Dim::is_static);
  return symbolic == dims.end() ? nullptr : symbolic->context()->shared_from_this();
}

bool IsSymbolName(std::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) && std::ranges::all_of(name, IsWordCharacter) &&
         std::ranges::find(kTakenWords, name) == kTakenWords.end();
}

}  // namespace mindspore::symbolic
