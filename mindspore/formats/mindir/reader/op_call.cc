#include "formats/mindir/reader/op_call.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "utils/text.h"

namespace mindspore::mindir::reader {
namespace {

std::vector<std::string_view> Words(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    text.remove_prefix(std::min(words.emplace_back(text.substr(0, text.find(' '))).size() + 1, text.size()));
  }
  return words;
}

const Mapping *FindMapping(std::string_view name) {
  static const auto kByName = [] {
    absl::flat_hash_map<std::string_view, const Mapping *> by_name;
    for (const auto family : {ArrayMappings, ElementwiseMappings, LayerMappings, NumberMappings, ReductionMappings,
                              TrainingMappings, WindowMappings, DeclaredMappings}) {
      for (const Mapping &mapping : family()) {
        for (const std::string_view word : Words(mapping.names)) by_name.emplace(word, &mapping);
      }
    }
    return by_name;
  }();
  if (!kByName.contains(name) && name.ends_with("View")) name.remove_suffix(std::string_view("View").size());
  const auto found = kByName.find(name);
  return found != kByName.end() ? found->second : nullptr;
}

/// The op that computes what an op stores in its first operand. Empty if it stores nothing there.
std::string_view WithoutStore(std::string_view name) {
  constexpr auto kIrregular = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"Assign", "InplaceCopy"},
    {"InplaceCopy", "InplaceCopy"},
    {"InplaceFillScalar", "InplaceCopy"},
    {"InplaceFillTensor", "InplaceCopy"},
    {"InplaceZero", "ZerosLike"},
    {"AssignAdd", "Add"},
    {"AssignSub", "Sub"},
    {"InplaceAddsExt", "AddScalar"},
    {"InplaceFloorDivide", "FloorDiv"},
    {"InplaceFloorDivides", "FloorDiv"},
    // These three work on the rows that an attribute lists.
    {"InplaceAdd", ""},
    {"InplaceSub", ""},
    {"InplaceUpdate", ""},
  });
  constexpr std::string_view kPrefix = "Inplace";
  const auto *found = std::ranges::find_if(kIrregular, [name](const auto &row) { return row.first == name; });
  if (found != kIrregular.end()) return found->second;
  return name.starts_with(kPrefix) ? name.substr(kPrefix.size()) : std::string_view();
}

std::string Describe(Argument argument) {
  return argument.attributes.empty() ? fmt::format("operand {}", argument.operand)
                                     : std::string(Words(argument.attributes).front());
}

}  // namespace

Result::Result(const AnfNodePtrList &nodes) {
  Terms items;
  for (const Node &node : nodes) items.push_back(Computed(node));
  term = TupleOf(std::move(items));
}

TermPtr OpCall::Run(bool touches_memory) {
  const std::string_view computation = WithoutStore(name());
  const std::string_view op = computation.empty() ? name() : computation;
  Terms leaves;
  for (const TermPtr &operand : operands_) Flatten(operand, leaves);
  const auto unknown = std::ranges::find_if(leaves, [](const TermPtr &leaf) { return IsUnknown(*leaf); });
  const Mapping *mapping = FindMapping(op);

  std::string detail;
  TermPtr result;
  try {
    if (mapping != nullptr) {
      target_ = mapping->target.empty() ? op : mapping->target;
      // What follows from an unknown value is unknown, and the reason has been given. A tuple's other items are not.
      const bool takes_item = mapping->target == "TupleGetItem" && !operands_.empty() && !IsUnknown(*operands_[0]);
      result = unknown != leaves.end() && !takes_item ? Computed((*unknown)->node) : mapping->map(*this).term;
    }
  } catch (const Unsupported &unsupported) {
    detail = unsupported.what();
  }
  if (result == nullptr) {
    AnfNodePtrList nodes;
    for (const TermPtr &leaf : leaves) {
      if (leaf->is_computed()) nodes.push_back(leaf->node);
    }
    result = Computed(Opaque(detail, nodes));
    const bool may_store = touches_memory && !op.ends_with("View") && !operands_.empty();
    if (may_store && operands_[0]->kind == Term::Kind::kTensor) writes_[0] = result->node;
  } else if (!computation.empty()) {
    Write(0, NodeOf(*result));
    works_in_place_ = true;
  }
  return result;
}

TermPtr OpCall::Find(Argument argument) const {
  if (argument.operand < operands_.size()) return operands_[argument.operand];
  for (const std::string_view name : Words(argument.attributes)) {
    if (const ValuePtr value = settings_(name)) return Constant(value);
  }
  return Constant(kNone);
}

TermPtr OpCall::Get(Argument argument) const {
  TermPtr term = Find(argument);
  if (term->is_none()) throw ValueError(Describe(argument) + " is missing");
  return term;
}

Terms OpCall::Items(Argument argument) const {
  const TermPtr term = Get(argument);
  if (term->is_computed() && term->kind != Term::Kind::kNumber) throw Unsupported("with a tuple of varying length");
  if (term->kind != Term::Kind::kTuple) throw TypeError(Describe(argument) + " must be a tuple");
  return term->items;
}

Integers OpCall::Ints(Argument argument, const std::optional<Integers> &fallback) const {
  if (fallback && !Has(argument)) return *fallback;
  std::optional<Integers> known = KnownIntegers(*Get(argument));
  if (!known) throw Unsupported("with a computed " + Describe(argument));
  return std::move(*known);
}

int64_t OpCall::Int(Argument argument, std::optional<int64_t> fallback) const {
  const Integers values = Ints(argument, fallback ? std::optional(Integers{*fallback}) : std::nullopt);
  if (values.size() != 1) throw ValueError(Describe(argument) + " must be one integer");
  return values[0];
}

double OpCall::Real(Argument argument, std::optional<double> fallback) const {
  if (fallback && !Has(argument)) return *fallback;
  const std::optional<std::vector<double>> known = KnownReals(*Get(argument));
  if (!known || known->size() != 1) throw Unsupported("with a computed " + Describe(argument));
  return known->front();
}

TypeId OpCall::DTypeAt(Argument argument, TypeId fallback) const {
  if (!Has(argument) && fallback != kTypeUnknown) return fallback;
  const ValuePtr value = Get(argument)->value;
  if (value != nullptr && value->isa<Type>()) return value->as<Type>()->type_id();
  if (value != nullptr && value->isa<StringImm>()) {
    if (const std::optional<TypeId> named = DTypeFromName(GetValue<std::string>(value))) return *named;
  }
  // Later numbers differ between releases.
  const int64_t number = Int(argument);
  if (number < kNumberTypeBool || number > kNumberTypeBFloat16) {
    throw Unsupported(fmt::format("with the dtype number {}", number));
  }
  return static_cast<TypeId>(number);
}

std::string_view OpCall::Choice(Argument argument, std::initializer_list<std::string_view> choices,
                                std::string_view fallback) const {
  if (!Has(argument)) return fallback;
  const ValuePtr value = Get(argument)->value;
  const bool is_named = value != nullptr && value->isa<StringImm>();
  const std::string given = is_named ? GetValue<std::string>(value) : std::to_string(Int(argument));
  const auto alike = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  for (int number = 0; const std::string_view choice : choices) {
    if (is_named ? std::ranges::equal(given, choice, alike) : given == std::to_string(number++)) return choice;
  }
  throw Unsupported(fmt::format("with the {} {}", Describe(argument), Escaped(given)));
}

TypeId OpCall::RecordedDType(size_t result, TypeId fallback) const {
  const TypeId dtype = result < recorded_.items.size() ? recorded_.items[result].dtype : recorded_.dtype;
  return dtype != kTypeUnknown ? dtype : fallback;
}

TermPtr OpCall::OnlyFirst(Node first, size_t count) const {
  if (is_used_whole_) throw Unsupported("with more than its first result");
  Terms items(count, Unknown());
  items[0] = Computed(std::move(first));
  return TupleOf(std::move(items));
}

void OpCall::Write(size_t operand, const Node &value) {
  const Node old = (*this)[static_cast<int>(operand)];
  const Node cast = Cast(value, DType(old));
  const bool fits =
    TypeOf(cast).has_rank() && TypeOf(old).has_rank() && std::ranges::equal(TypeOf(cast).dims(), TypeOf(old).dims());
  writes_[operand] = fits || DType(cast) == kTypeUnknown ? cast : Reshape(cast, Shape(old));
}

bool IsChannelsLast(OpCall &op, int i) {
  constexpr int64_t kNumberOfNcdhw = 14;
  const Argument format(i, "data_format format");
  if (op.Has(format) && KnownIntegers(*op.Get(format)) == Integers{kNumberOfNcdhw}) return false;
  return op.Choice(format, {"NCHW", "NHWC", "NCDHW"}, "NCHW") == "NHWC";
}

}  // namespace mindspore::mindir::reader
