#include "kernels/portable/ml_forest.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cmath>

#include "kernels/portable/ml_kernel.h"
#include "utils/text.h"

namespace mindspore::kernels::ml {
namespace {

using Test = Forest::Test;

uint32_t IndexBelow(int64_t limit, std::string_view name, int64_t index) {
  if (index >= 0 && index < limit) return static_cast<uint32_t>(index);
  throw ValueError(fmt::format("the attribute {} has the entry {}, which is out of range", name, index));
}

IntSpan Column(const Call &call, std::string_view name, size_t count) {
  const IntSpan entries = IntsOf(call, name);
  RequireCount(name, entries.size(), count);
  if (count >= Forest::kMaxCount) throw ValueError(fmt::format("the attribute {} has too many entries", name));
  return entries;
}

std::vector<double> RealColumn(const Call &call, std::initializer_list<std::string_view> names, size_t count) {
  std::vector<double> entries = NumbersOf<double>(call, names);
  RequireCount(*names.begin(), entries.size(), count);
  return entries;
}

/// The nodes without their children.
std::vector<Forest::Node> ReadTests(const Call &call, const std::vector<Test> &tests) {
  const IntSpan features = Column(call, "nodes_featureids", tests.size());
  const std::vector<double> thresholds = call.op().HasAttr("nodes_splits")
                                           ? RealColumn(call, {"nodes_splits"}, tests.size())
                                           : RealColumn(call, {"nodes_values", "nodes_values_as_tensor"}, tests.size());
  const IntSpan nan_passes = IntsOf(call, "nodes_missing_value_tracks_true");
  if (!nan_passes.empty()) RequireCount("nodes_missing_value_tracks_true", nan_passes.size(), tests.size());
  std::vector<Forest::Node> nodes(tests.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (tests[i] == Test::kLeaf) continue;
    nodes[i] = {.test = tests[i],
                .nan_passes = !nan_passes.empty() && nan_passes[i] != 0,
                .feature = IndexBelow(Forest::kMaxCount, "nodes_featureids", features[i]),
                .threshold = thresholds[i]};
  }
  return nodes;
}

std::vector<Test> NamedTests(const Call &call) {
  constexpr auto kNames =
    std::to_array<std::string_view>({"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"});
  std::vector<Test> tests;
  if (!call.op().HasAttr("nodes_modes")) return tests;
  const auto modes = call.Attr<ValuePtr>("nodes_modes");
  for (const ValuePtr &mode : detail::ElementsOf(*modes)) {
    const std::string &name = detail::StringOf(*mode);
    const auto *known = std::ranges::find(kNames, name);
    if (known == kNames.end() && name != "LEAF") {
      throw ValueError(fmt::format("the attribute nodes_modes has the unknown entry '{}'", Escaped(name)));
    }
    tests.push_back(known == kNames.end() ? Test::kLeaf : static_cast<Test>(known - kNames.begin()));
  }
  return tests;
}

/// The form of TreeEnsembleClassifier and TreeEnsembleRegressor, in which a tree's id and its own identify a node.
class IdReader {
 public:
  explicit IdReader(const Call &call)
      : call_(call),
        forest_{.nodes = ReadTests(call, NamedTests(call))},
        trees_(Column(call, "nodes_treeids", forest_.nodes.size())) {
    const IntSpan ids = Column(call, "nodes_nodeids", trees_.size());
    positions_.reserve(ids.size());
    for (size_t i = 0; i < ids.size(); ++i) {
      if (positions_.try_emplace({trees_[i], ids[i]}, i).second) continue;
      throw ValueError(fmt::format("tree {} has node {} twice", trees_[i], ids[i]));
    }
  }

  Forest Read(const std::string &prefix) && {
    FindRoots(Link());
    ReadVotes(prefix);
    return std::move(forest_);
  }

 private:
  uint32_t Find(int64_t tree, int64_t id, std::string_view name) const {
    const auto found = positions_.find(std::pair(tree, id));
    if (found != positions_.end()) return found->second;
    throw ValueError(fmt::format("the attribute {} names node {} of tree {}, which does not exist", name, id, tree));
  }

  /// Tells for each node whether a branch leads to it.
  std::vector<bool> Link() {
    const IntSpan if_true = Column(call_, "nodes_truenodeids", trees_.size());
    const IntSpan if_false = Column(call_, "nodes_falsenodeids", trees_.size());
    std::vector<bool> is_child(trees_.size());
    for (size_t i = 0; i < trees_.size(); ++i) {
      Forest::Node &node = forest_.nodes[i];
      if (node.test == Test::kLeaf) continue;
      node.if_true = Find(trees_[i], if_true[i], "nodes_truenodeids");
      node.if_false = Find(trees_[i], if_false[i], "nodes_falsenodeids");
      is_child[node.if_true] = true;
      is_child[node.if_false] = true;
    }
    return is_child;
  }

  /// Pruning can leave nodes behind that nothing leads to, but they come after the root. A tree without one has a
  /// cycle.
  void FindRoots(const std::vector<bool> &is_child) {
    absl::flat_hash_set<int64_t> rooted;
    for (size_t i = 0; i < trees_.size(); ++i) {
      if (!is_child[i] && rooted.insert(trees_[i]).second) forest_.roots.push_back(i);
    }
  }

  void ReadVotes(const std::string &prefix) {
    const size_t count = IntsOf(call_, prefix + "_nodeids").size();
    const IntSpan ids = Column(call_, prefix + "_nodeids", count);
    const IntSpan trees = Column(call_, prefix + "_treeids", count);
    const std::string name = prefix + "_ids";
    const IntSpan targets = Column(call_, name, count);
    const std::vector<double> weights = RealColumn(call_, {prefix + "_weights", prefix + "_weights_as_tensor"}, count);
    const std::string list = prefix + "_nodeids";
    std::vector<uint32_t> voters(count);
    for (size_t i = 0; i < count; ++i) ++forest_.nodes[voters[i] = Find(trees[i], ids[i], list)].items.end;
    for (uint32_t start = 0; Forest::Node & node : forest_.nodes) {
      const uint32_t own = node.items.end;
      node.items = {start, start};
      start += own;
    }
    forest_.votes.resize(count);
    for (size_t i = 0; i < count; ++i) {
      const uint32_t place = forest_.nodes[voters[i]].items.end++;
      forest_.votes[place] = {IndexBelow(Forest::kMaxCount, name, targets[i]), weights[i]};
    }
  }

  const Call &call_;
  Forest forest_;
  IntSpan trees_;
  absl::flat_hash_map<std::pair<int64_t, int64_t>, uint32_t> positions_;
};

void ReadSets(const Call &call, Forest &forest) {
  forest.members = NumbersOf<double>(call, {"membership_values"});
  if (std::ssize(forest.members) >= Forest::kMaxCount) {
    throw ValueError("the attribute membership_values has too many entries");
  }
  auto next = forest.members.begin();
  for (Forest::Node &node : forest.nodes) {
    if (node.test != Test::kMember) continue;
    if (next == forest.members.end()) throw ValueError("the attribute membership_values has too few sets");
    const auto end = std::find_if(next, forest.members.end(), [](double member) { return std::isnan(member); });
    std::sort(next, end);
    node.items = {static_cast<uint32_t>(next - forest.members.begin()),
                  static_cast<uint32_t>(end - forest.members.begin())};
    next = end == forest.members.end() ? end : end + 1;
  }
  if (next != forest.members.end()) throw ValueError("the attribute membership_values has too many sets");
}

/// The form of TreeEnsemble, whose branches and leaves are found by their positions in separate lists.
Forest ReadByPosition(const Call &call) {
  std::vector<Test> tests;
  for (const int64_t mode : NumbersOf<int64_t>(call, {"nodes_modes"})) {
    tests.push_back(static_cast<Test>(IndexBelow(static_cast<int64_t>(Test::kLeaf), "nodes_modes", mode)));
  }
  Forest forest{.nodes = ReadTests(call, tests)};
  ReadSets(call, forest);
  const int64_t branches = std::ssize(tests);
  const std::vector<double> weights = NumbersOf<double>(call, {"leaf_weights"});
  const IntSpan targets = Column(call, "leaf_targetids", weights.size());
  for (uint32_t i = 0; i < targets.size(); ++i) {
    forest.nodes.push_back({.items = {i, i + 1}});
    forest.votes.push_back({IndexBelow(Forest::kMaxCount, "leaf_targetids", targets[i]), weights[i]});
  }
  const auto link = [&](std::string_view name, std::string_view kinds, uint32_t Forest::Node::*child) {
    const IntSpan children = Column(call, name, tests.size());
    const IntSpan is_leaf = Column(call, kinds, tests.size());
    for (size_t i = 0; i < tests.size(); ++i) {
      forest.nodes[i].*child = is_leaf[i] != 0 ? branches + IndexBelow(std::ssize(targets), name, children[i])
                                               : IndexBelow(branches, name, children[i]);
    }
  };
  link("nodes_truenodeids", "nodes_trueleafs", &Forest::Node::if_true);
  link("nodes_falsenodeids", "nodes_falseleafs", &Forest::Node::if_false);
  for (const int64_t root : IntsOf(call, "tree_roots"))
    forest.roots.push_back(IndexBelow(branches, "tree_roots", root));
  return forest;
}

/// Without recursion, since a tree may be a chain of any length.
void MeasureHeights(std::vector<Forest::Node> &nodes) {
  const auto is_measured = [&](uint32_t i) { return nodes[i].test == Test::kLeaf || nodes[i].height > 0; };
  std::vector<bool> was_entered(nodes.size());
  std::vector<uint32_t> path;
  for (uint32_t start = 0; start < nodes.size(); ++start) {
    if (!is_measured(start)) path.push_back(start);
    while (!path.empty()) {
      Forest::Node &node = nodes[path.back()];
      was_entered[path.back()] = true;
      const uint32_t child = is_measured(node.if_true) ? node.if_false : node.if_true;
      if (is_measured(child)) {
        node.height = 1 + std::max(nodes[node.if_true].height, nodes[node.if_false].height);
        path.pop_back();
        continue;
      }
      if (was_entered[child]) {
        throw ValueError(fmt::format("a tree has a cycle through entry {} of the lists of nodes", child));
      }
      path.push_back(child);
    }
  }
}

}  // namespace

Forest ReadForest(const Call &call) {
  Forest forest = call.op().HasAttr("tree_roots") ? ReadByPosition(call)
                                                  : IdReader(call).Read(call.outputs.size() > 1 ? "class" : "target");
  MeasureHeights(forest.nodes);
  return forest;
}

}  // namespace mindspore::kernels::ml
