#include "runtime/signature.h"

#include <absl/container/flat_hash_set.h>

#include "compiler/assumptions.h"
#include "compiler/check.h"
#include "runtime/container_inputs.h"
#include "runtime/containers.h"
#include "utils/text.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;

/// `seq = 513, batch = 1`, for the symbols in `dims`.
std::string ValuesText(DimSpan dims, const symbolic::Bindings &sizes) {
  symbolic::Bindings used;
  for (const Dim dim : dims) {
    for (const Dim symbol : dim.Symbols()) {
      if (const std::optional<int64_t> value = symbol.Evaluate(sizes)) used.emplace(symbol.ToString(), *value);
    }
  }
  return JoinText(used, ", ", [](const auto &entry) { return fmt::format("{} = {}", entry.first, entry.second); });
}

/// The `k` of a dim that is `k*symbol` plus a formula without it, or 0.
int64_t SlopeIn(Dim dim, Dim symbol) {
  symbolic::Bindings sizes;
  for (const Dim other : dim.Symbols()) sizes[other.ToString()] = 1;
  const std::optional<int64_t> at_one = dim.Evaluate(sizes);
  sizes[symbol.ToString()] = 0;
  const std::optional<int64_t> at_zero = dim.Evaluate(sizes);
  if (!at_one || !at_zero) return 0;
  const std::vector<Dim> rest = (dim - symbol * (*at_one - *at_zero)).Symbols();
  return std::ranges::find(rest, symbol) == rest.end() ? *at_one - *at_zero : 0;
}

void CheckAssumptions(std::span<const compiler::Assumption> assumptions, const symbolic::Bindings &sizes) {
  const compiler::Assumption *broken = compiler::FindBroken(assumptions, sizes);
  if (broken == nullptr) return;
  throw BrokenAssumption(fmt::format("{} assumes that {} holds {} exactly, but {}",
                                     compiler::NodeTitle(broken->op, broken->where), DTypeName(broken->dtype),
                                     broken->value, ValuesText({&broken->value, 1}, sizes)));
}

bool IsOptional(const compiler::NamedType &input) { return input.type->isa<abstract::AbstractOptional>(); }

}  // namespace

Signature::Signature(const compiler::LoweredGraph &lowered)
    : assumptions_(lowered.assumptions), windows_(compiler::PoolWindowsOf(*lowered.graph)) {
  absl::flat_hash_set<std::string> names;
  for (const AnfNodePtr &input : lowered.graph->get_inputs()) {
    const auto *type = input->abstract()->as<abstract::AbstractTensor>();
    if (IsRunnableContainer(*input->abstract())) {
      containers_.push_back(inputs_.size());
    } else if (type == nullptr || type->dtype() == kTypeUnknown) {
      throw TypeError(
        fmt::format("the input '{}' is no tensor of a known dtype", Escaped(input->fullname_with_scope())));
    }
    if (!names.insert(input->fullname_with_scope()).second) {
      throw ValueError(fmt::format("two inputs are called '{}'", Escaped(input->fullname_with_scope())));
    }
    inputs_.push_back({input->fullname_with_scope(), input->abstract()});
  }
  absl::flat_hash_set<decltype(symbolic::Condition::alternatives)> seen;
  for (const compiler::Requirement &needed : lowered.conditions) {
    if (seen.insert(needed.condition.alternatives).second) conditions_.push_back(needed);
  }
  FindSources();
}

void Signature::FindSources() {
  absl::flat_hash_set<Dim> known;
  std::optional<Dim> hidden;
  // Symbols that stand alone come first, and then each round may reveal more.
  for (bool alone = true, progress = true; progress; alone = false) {
    progress = alone;
    hidden.reset();
    for (size_t input = 0; input < inputs_.size(); ++input) {
      for (size_t axis = 0; axis < TypeOf(input).dims().size(); ++axis) {
        const Dim dim = TypeOf(input).dims()[axis];
        std::vector<Dim> open = dim.Symbols();
        std::erase_if(open, [&](Dim symbol) { return known.contains(symbol); });
        const int64_t slope = dim.is_symbol() ? 1 : !alone && open.size() == 1 ? SlopeIn(dim, open[0]) : 0;
        if (open.empty()) continue;
        if (slope == 0) {
          hidden = open[0];
          continue;
        }
        sources_.push_back({input, axis, open[0].ToString(), slope});
        known.insert(open[0]);
        progress = true;
      }
    }
  }
  if (hidden) throw UsageError(fmt::format("the shapes of the inputs do not reveal the value of {}", *hidden));
}

std::vector<Array> Signature::Arrange(const std::map<std::string, Array> &given) const {
  std::vector<Array> arguments;
  arguments.reserve(inputs_.size());
  size_t left_out = 0;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const auto found = given.find(inputs_[i].name);
    if (found == given.end() && IsOptional(inputs_[i])) {
      arguments.push_back(EmptyOptional());
      ++left_out;
    }
    if (found == given.end()) continue;
    const Array &array = found->second;
    if (IsContainer(i)) {
      arguments.push_back(array);
      continue;
    }
    const auto mismatch = [&] {
      return fmt::format("the input '{}' must be {}, but is {}", Escaped(found->first), TypeOf(i), ValueText(array));
    };
    if (array.dtype() != TypeOf(i).dtype()) throw TypeError(mismatch());
    if (TypeOf(i).has_rank() && array.rank() != TypeOf(i).dims().size()) throw ValueError(mismatch());
    if (!array.has_storage()) throw UsageError(fmt::format("the input '{}' has no storage", Escaped(found->first)));
    arguments.push_back(array);
  }
  if (arguments.size() == inputs_.size() && given.size() + left_out == inputs_.size()) return arguments;

  const std::string names =
    JoinText(inputs_, ", ", [](const compiler::NamedType &input) { return Escaped(input.name); });
  for (const auto &[name, array] : given) {
    if (std::ranges::find(inputs_, name, &compiler::NamedType::name) != inputs_.end()) continue;
    throw UsageError(fmt::format("there is no input called '{}'; the model's inputs are: {}", Escaped(name), names));
  }
  const auto missing = std::ranges::find_if(
    inputs_, [&](const compiler::NamedType &input) { return !given.contains(input.name) && !IsOptional(input); });
  throw UsageError(fmt::format("the input '{}' is missing; it must be {}", Escaped(missing->name), *missing->type));
}

const symbolic::Bindings &Signature::Bind(std::span<const Array> arguments) {
  if (accepted_ && containers_.empty() && std::ranges::equal(arguments, accepted_shapes_, {}, &Array::shape))
    return *accepted_;
  symbolic::Bindings sizes;
  for (const Source &source : sources_) {
    int64_t &value = sizes[source.symbol];
    const int64_t rest = TypeOf(source.input).dims()[source.axis].Evaluate(sizes).value_or(0);
    value = std::max<int64_t>((arguments[source.input].shape()[source.axis] - rest) / source.slope, 0);
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const DimSpan dims = TypeOf(i).dims();
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const int64_t size = arguments[i].shape()[axis];
      if (dims[axis].Evaluate(sizes) == size && dims[axis].range().Contains(size)) continue;
      const std::string message =
        fmt::format("the input '{}' must be {}, but is {}", Escaped(inputs_[i].name), TypeOf(i), arguments[i]);
      if (dims[axis].is_static()) throw ValueError(message);
      throw BrokenLabel(message + ", where " + ValuesText(dims.subspan(axis, 1), sizes));
    }
  }
  BindContainers(arguments, sizes);
  if (sizes != accepted_) {
    CheckAssumptions(assumptions_, sizes);
    CheckConditions(conditions_, sizes);
    compiler::RefuseOverhangingWindows(windows_, sizes);
  }
  accepted_shapes_.resize(arguments.size());
  std::ranges::transform(arguments, accepted_shapes_.begin(), &Array::shape);
  return accepted_.emplace(std::move(sizes));
}

void Signature::BindContainers(std::span<const Array> arguments, symbolic::Bindings &sizes) const {
  for (const size_t i : containers_) RevealSizes(*inputs_[i].type, arguments[i], sizes);
  for (const size_t i : containers_) {
    // The sizes of what is absent describe no tensor, so any value serves.
    inputs_[i].type->MapDims([&](Dim dim) {
      for (const Dim symbol : dim.Symbols()) sizes.emplace(symbol.ToString(), 0);
      return dim;
    });
    CheckContainer(fmt::format("the input '{}'", Escaped(inputs_[i].name)), *inputs_[i].type, arguments[i], sizes);
  }
}

void CheckConditions(std::span<const compiler::Requirement> conditions, const symbolic::Bindings &sizes) {
  for (const auto &[condition, op, where] : conditions) {
    if (condition.Evaluate(sizes).value_or(true)) continue;
    DimVector dims;
    for (const symbolic::Relation &relation : condition.alternatives) dims.push_back(relation.difference);
    throw ValueError(fmt::format("{} requires {}, but {}", op.empty() ? "the model" : compiler::NodeTitle(op, where),
                                 condition, ValuesText(dims, sizes)));
  }
}

}  // namespace mindspore::runtime
