#pragma once

#include <functional>
#include <limits>
#include <map>
#include <span>

#include "formats/mindir/reader/builder.h"
#include "formats/mindir/reader/recorded_type.h"

namespace mindspore::mindir::reader {

class OpCall;

/// What a mapping gives: a tensor, a tuple of tensors, or any term.
struct Result {
  // NOLINTBEGIN(google-explicit-constructor)
  Result(TermPtr value) : term(std::move(value)) {}
  Result(Node node) : term(Computed(std::move(node))) {}
  Result(const AnfNodePtrList &nodes);
  // NOLINTEND(google-explicit-constructor)

  TermPtr term;
};

/// How some of MindSpore's ops are expressed by ours.
struct Mapping {
  /// Their names, with spaces between. A form whose name has `View` at the end shares the mapping.
  std::string_view names;
  Result (*map)(OpCall &);
  /// The op of ours that `map` applies, where it serves several. By default, the one with the same name.
  std::string_view target = {};
};
std::span<const Mapping> ArrayMappings();
/// Those that the ops' declarations give. Any other of the same name goes first.
std::span<const Mapping> DeclaredMappings();
std::span<const Mapping> ElementwiseMappings();
std::span<const Mapping> LayerMappings();
std::span<const Mapping> NumberMappings();
std::span<const Mapping> ReductionMappings();
std::span<const Mapping> TrainingMappings();
std::span<const Mapping> WindowMappings();

/// The value of an op's attribute, or null.
using Settings = std::function<ValuePtr(std::string_view name)>;

/// Where an argument is. The newer dialects pass as an operand what the older ones keep in an attribute.
struct Argument {
  static constexpr size_t kNoOperand = ~size_t{0};

  // NOLINTBEGIN(google-explicit-constructor)
  Argument(int i, std::string_view name = {}) : operand(i), attributes(name) {}
  Argument(const char *name) : attributes(name) {}
  // NOLINTEND(google-explicit-constructor)

  size_t operand = kNoOperand;
  /// The names that the attribute has had, with spaces between.
  std::string_view attributes;
};

/// One application of one of MindSpore's ops, as its mapping sees it.
class OpCall : public Builder {
 public:
  OpCall(Builder builder, Terms operands, Settings settings, RecordedType recorded, bool is_used_whole)
      : Builder(std::move(builder)),
        operands_(std::move(operands)),
        settings_(std::move(settings)),
        recorded_(std::move(recorded)),
        is_used_whole_(is_used_whole) {}

  /// Applies the op's mapping. Without one, the result is unknown, as is the operand that the op may change.
  TermPtr Run(bool touches_memory);
  /// The new values of the operands that the op changes.
  const std::map<size_t, Node> &writes() const { return writes_; }
  /// Whether the result is the first operand itself.
  bool works_in_place() const { return works_in_place_; }

  std::string_view target() const { return target_; }
  const Terms &operands() const { return operands_; }
  /// An argument that is None counts as left out.
  bool Has(Argument argument) const { return !Find(argument)->is_none(); }
  // These throw ValueError if the argument is missing and has no fallback, and Unsupported if it is not a constant.
  TermPtr Get(Argument argument) const;
  Node operator[](int i) const { return NodeOf(*Get(i)); }
  Node SizesAt(Argument argument) const { return Sizes(*Get(argument)); }
  /// The items of a tuple.
  Terms Items(Argument argument) const;
  Integers Ints(Argument argument, const std::optional<Integers> &fallback = std::nullopt) const;
  int64_t Int(Argument argument, std::optional<int64_t> fallback = std::nullopt) const;
  bool Flag(Argument argument, bool fallback = false) const { return Int(argument, fallback) != 0; }
  double Real(Argument argument, std::optional<double> fallback = std::nullopt) const;
  TypeId DTypeAt(Argument argument, TypeId fallback) const;
  /// Which of `choices` an enumerator is, by its number or its name in either case. They are in MindSpore's order.
  std::string_view Choice(Argument argument, std::initializer_list<std::string_view> choices,
                          std::string_view fallback) const;

  /// The dtype that the file records for a result, for the ops where that has changed between releases.
  TypeId RecordedDType(size_t result, TypeId fallback) const;
  /// False if nothing uses more of the op's results than the first.
  bool is_used_whole() const { return is_used_whole_; }
  /// A tuple of `count` results, of which only the first is computed. Throws Unsupported if another is used.
  TermPtr OnlyFirst(Node first, size_t count) const;
  void Write(size_t operand, const Node &value);

 private:
  TermPtr Find(Argument argument) const;

  Terms operands_;
  Settings settings_;
  RecordedType recorded_;
  bool is_used_whole_;
  std::string_view target_;
  std::map<size_t, Node> writes_;
  bool works_in_place_ = false;
};

constexpr int64_t kToEnd = std::numeric_limits<int64_t>::max();

/// Reads the format of the data, which is argument `i`.
bool IsChannelsLast(OpCall &op, int i);

}  // namespace mindspore::mindir::reader
