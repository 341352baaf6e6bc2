#pragma once

// A size that depends on data is one more size, known a little later. Private to the project.

#include <absl/container/flat_hash_set.h>

#include <string>
#include <vector>

#include "abstract/abstract_value.h"
#include "ir/anf.h"
#include "symbolic/facts.h"

namespace mindspore::compiler {

/// A symbol that takes its value from an axis of a node's results, or of a sub-graph's arguments.
struct LateSize {
  std::string symbol;
  /// Counts the tensors and containers, with tuples flattened.
  size_t tensor;
  size_t axis;
};

/// An attribute of the node that reveals them, which no pass may remove or move past a later node.
class LateSizes final : public Value {
 public:
  static inline const std::string kOfResults = "late_sizes";
  /// For the sub-graph at this position among the node's inputs. One without it runs its rules on every call.
  static std::string OfArguments(size_t position) { return "late_sizes_" + std::to_string(position); }
  /// Null if the node has no such attribute.
  static const LateSizes *Of(const CNode &node, const std::string &key = kOfResults);

  std::string ToString() const override { return "late sizes"; }

  std::vector<LateSize> each;
};

/// Whether a tensor in `type` has a size or a followed element that depends on data.
bool MentionsData(const abstract::AbstractBase &type);

/// `type` with a new symbol for each size that depends on data, and without followed elements that do. The symbols are
/// added to `sizes` and to `symbols`.
AbstractBasePtr WithLateSizes(const AbstractBasePtr &type, symbolic::Context &context, const symbolic::Facts &facts,
                              LateSizes &sizes, absl::flat_hash_set<Dim> &symbols);

}  // namespace mindspore::compiler
