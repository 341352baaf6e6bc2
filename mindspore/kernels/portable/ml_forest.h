#pragma once

// The decision trees of a node, in one form for all three operators that have any.

#include <vector>

#include "kernels/kernel.h"

namespace mindspore::kernels::ml {

/// Every index of a node is in range. The trees have no cycles, but may share nodes.
struct Forest {
  /// In the order of TreeEnsemble's numbers for them.
  enum class Test : uint8_t { kLessOrEqual, kLess, kGreaterOrEqual, kGreater, kEqual, kNotEqual, kMember, kLeaf };

  struct Range {
    uint32_t begin = 0;
    uint32_t end = 0;
  };

  struct Node {
    Test test = Test::kLeaf;
    bool nan_passes = false;
    uint32_t feature = 0;
    uint32_t if_true = 0;
    uint32_t if_false = 0;
    /// The most branches on a way from here to a leaf.
    uint32_t height = 0;
    double threshold = 0;
    /// The votes of a leaf, or the members of a set.
    Range items;
  };

  struct Vote {
    uint32_t target;
    double weight;
  };

  /// Limits the counts of nodes, votes, features and targets, so that an index leaves room for a few flags.
  static constexpr int64_t kMaxCount = 1 << 26;

  std::vector<uint32_t> roots;
  std::vector<Node> nodes;
  std::vector<Vote> votes;
  /// Each set is sorted.
  std::vector<double> members;
};

/// Throws ValueError for attributes that do not fit together.
Forest ReadForest(const Call &call);

}  // namespace mindspore::kernels::ml
