#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/lower.h"
#include "compiler/pool_windows.h"
#include "kernels/array.h"

namespace mindspore::runtime {

/// Throws ValueError for the first that `sizes` break.
void CheckConditions(std::span<const compiler::Requirement> conditions, const symbolic::Bindings &sizes);

/// Sizes for which a graph's formulas do not hold, though the graph itself may run.
class BrokenAssumption : public ValueError {
 public:
  using ValueError::ValueError;
};

/// Sizes that contradict the symbols in the inputs' types, though not their numbers.
class BrokenLabel : public ValueError {
 public:
  using ValueError::ValueError;
};

/// What a graph accepts: its inputs' names and types, and the conditions on their sizes.
class Signature {
 public:
  /// Throws if an input is no tensor, sequence or optional, or the inputs' sizes do not reveal a symbol.
  explicit Signature(const compiler::LoweredGraph &lowered);

  const std::vector<compiler::NamedType> &inputs() const { return inputs_; }

  /// The arrays in the graph's order. Throws for a wrong name, dtype or rank.
  std::vector<kernels::Array> Arrange(const std::map<std::string, kernels::Array> &given) const;
  /// The symbols' values. Throws ValueError if the sizes contradict the types or break a condition, and
  /// BrokenLabel or BrokenAssumption.
  const symbolic::Bindings &Bind(std::span<const kernels::Array> arguments);

 private:
  /// An axis whose size is `slope * symbol` plus a formula of symbols that are known by then.
  struct Source {
    size_t input;
    size_t axis;
    std::string symbol;
    int64_t slope;
  };

  bool IsContainer(size_t input) const { return !inputs_[input].type->isa<abstract::AbstractTensor>(); }
  /// It says nothing about a container.
  const abstract::AbstractTensor &TypeOf(size_t input) const {
    return *(IsContainer(input) ? abstract::AbstractTensor::Unknown() : inputs_[input].type)
              ->as<abstract::AbstractTensor>();
  }
  /// Adds the symbols that only containers have, and checks those.
  void BindContainers(std::span<const kernels::Array> arguments, symbolic::Bindings &sizes) const;
  void FindSources();

  std::vector<compiler::NamedType> inputs_;
  std::vector<compiler::Requirement> conditions_;
  std::vector<compiler::Assumption> assumptions_;
  std::vector<compiler::PoolWindow> windows_;
  std::vector<Source> sources_;
  /// The positions of the inputs that are containers.
  std::vector<size_t> containers_;
  std::optional<symbolic::Bindings> accepted_;
  std::vector<kernels::Extents> accepted_shapes_;
};

}  // namespace mindspore::runtime
