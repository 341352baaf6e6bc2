// Ensembles of decision trees. An example goes down several trees at once and without jumps, since the processor could
// not predict those, and can instead overlap the trees' loads.

#include "kernels/portable/ml_forest.h"
#include "kernels/portable/ml_kernel.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

using ml::Forest, ml::Transform;

/// In the order of TreeEnsemble's numbers for them.
enum class Aggregate : uint8_t { kAverage, kSum, kMin, kMax };

Aggregate AggregateOf(const Call &call) {
  constexpr std::string_view kName = "aggregate_function";
  constexpr auto kNames = std::to_array<std::string_view>({"AVERAGE", "SUM", "MIN", "MAX"});
  if (!call.op().HasAttr(kName)) return Aggregate::kSum;
  if (call.op().def().FindAttr(kName)->kind == ops::AttrDef::Kind::kString) {
    return static_cast<Aggregate>(std::ranges::find(kNames, call.op().StringAttr(kName)) - kNames.begin());
  }
  const auto number = call.Attr<int64_t>(kName);
  if (number >= 0 && number < std::ssize(kNames)) return static_cast<Aggregate>(number);
  throw ValueError(fmt::format("the attribute {} must be from 0 to 3, but is {}", kName, number));
}

/// How a feature compares with a threshold, as a bit. Its number is `(x <= threshold) + 2 * (x >= threshold)`.
enum Outcome : uint32_t { kUnordered = 1, kBelow = 2, kAbove = 4, kEqual = 8 };
constexpr uint32_t kOrdered = kBelow | kAbove | kEqual;
constexpr uint32_t kTestsSet = 16;
constexpr uint32_t kIsBranch = 32;
constexpr int kFlagBits = 6;

/// The outcomes that take the false branch. For a set, a member is equal and any other number is above.
uint32_t FailingOutcomes(const Forest::Node &node) {
  constexpr auto kPassing = std::to_array<uint32_t>(
    {kBelow | kEqual, kBelow, kAbove | kEqual, kAbove, kEqual, kBelow | kAbove | kUnordered, kEqual});
  uint32_t passing = kPassing[static_cast<size_t>(node.test)];
  if (node.test != Forest::Test::kMember && std::isnan(node.threshold)) {
    passing = node.test == Forest::Test::kNotEqual ? kOrdered | kUnordered : 0;
  }
  return ~(passing | (node.nan_passes ? uint32_t{kUnordered} : 0)) & (kOrdered | kUnordered);
}

/// The trees, laid out for finding leaves.
template <typename T>
class PackedTrees {
 public:
  static constexpr size_t kLanes = 8;

  struct Group {
    /// Lanes without a tree stay at node 0, a leaf without votes.
    std::array<uint32_t, kLanes> roots{};
    uint32_t height = 0;
  };

  struct Vote {
    uint32_t target;
    T weight;
  };

  PackedTrees(const Forest &forest, bool adds) : members_(forest.members), nodes_(1), items_(1) {
    std::vector<uint32_t> roots = forest.roots;
    // A group takes as long as its deepest tree.
    std::ranges::stable_sort(roots, {}, [&](uint32_t root) { return forest.nodes[root].height; });
    std::vector<Forest::Range> placed(forest.nodes.size());
    for (size_t i = 0; i < roots.size(); ++i) {
      if (i % kLanes == 0) groups_.emplace_back();
      groups_.back().roots[i % kLanes] = nodes_.size();
      groups_.back().height = forest.nodes[roots[i]].height;
      steps_ += 1 + groups_.back().height;
      AddTree(forest, roots[i], adds, placed);
    }
  }

  const std::vector<Group> &groups() const { return groups_; }
  /// How many of them an example must have.
  int64_t features() const { return features_; }
  /// At most, for one example.
  int64_t steps() const { return steps_; }

  /// Calls `count(example, vote)` for the votes of the group's trees on each example.
  template <typename Count>
  void Poll(const Group &group, const T *x, int64_t examples, int64_t stride, Count count) const {
    const auto poll = [&]<Tests kTests> {
      for (int64_t i = 0; i < examples; ++i) {
        for (const uint32_t leaf : Leaves<kTests>(group, x + i * stride, std::make_index_sequence<kLanes>())) {
          const auto [begin, end] = items_[leaf];
          for (uint32_t vote = begin; vote < end; ++vote) count(i, votes_[vote]);
        }
      }
    };
    has_sets_ ? poll.template operator()<Tests::kAny>() : poll.template operator()<Tests::kComparisons>();
  }

 private:
  enum class Tests : uint8_t { kComparisons, kAny };

  struct Node {
    T threshold = 0;
    /// The feature, and below it `kIsBranch`, `kTestsSet` and the failing outcomes. 0 for a leaf.
    uint32_t test = 0;
    /// The true branch, which the false one follows. A leaf never fails, and leads to itself.
    uint32_t next = 0;
  };

  /// Level by level. A node with several parents is copied for each, but what lies below it is not.
  void AddTree(const Forest &forest, uint32_t root, bool adds, std::vector<Forest::Range> &placed) {
    const size_t first = nodes_.size();
    std::vector<uint32_t> queue = {root};
    for (size_t i = 0; i < queue.size(); ++i) {
      const Forest::Node &node = forest.nodes[queue[i]];
      Forest::Range &below = placed[queue[i]];
      const auto here = static_cast<uint32_t>(first + i);
      if (node.test == Forest::Test::kLeaf) {
        if (below.end == 0) below = AddVotes(forest, node.items, adds);
        nodes_.push_back({.next = here});
        items_.push_back(below);
        continue;
      }
      if (below.begin == 0) {
        below.begin = first + queue.size();
        queue.insert(queue.end(), {node.if_true, node.if_false});
      }
      const bool tests_set = node.test == Forest::Test::kMember;
      has_sets_ |= tests_set;
      features_ = std::max<int64_t>(features_, node.feature + 1);
      nodes_.push_back({std::isnan(node.threshold) ? 0 : static_cast<T>(node.threshold),
                        node.feature << kFlagBits | kIsBranch | FailingOutcomes(node) | (tests_set ? kTestsSet : 0),
                        below.begin});
      items_.push_back(node.items);
    }
  }

  Forest::Range AddVotes(const Forest &forest, Forest::Range votes, bool adds) {
    const auto begin = static_cast<uint32_t>(votes_.size());
    for (const auto [target, weight] : std::span(forest.votes).subspan(votes.begin, votes.end - votes.begin)) {
      // The leaves of a random forest list every class, but mostly vote for one.
      if (weight != 0 || !adds) votes_.push_back({target, static_cast<T>(weight)});
    }
    return {begin, static_cast<uint32_t>(votes_.size())};
  }

  [[gnu::noinline]] uint32_t OutcomeInSet(uint32_t at, T value) const {
    if (std::isnan(value)) return std::countr_zero<uint32_t>(kUnordered);
    const auto [begin, end] = items_[at];
    const bool is_member = std::binary_search(members_.begin() + begin, members_.begin() + end, double{value});
    return std::countr_zero<uint32_t>(is_member ? kEqual : kAbove);
  }

  template <Tests kTests>
  [[gnu::always_inline]] uint32_t Next(const Node *nodes, uint32_t at, const T *x) const {
    const Node &node = nodes[at];
    const T value = x[node.test >> kFlagBits];
    uint32_t outcome = uint32_t{value <= node.threshold} + 2 * uint32_t{value >= node.threshold};
    if (kTests == Tests::kAny && (node.test & kTestsSet) != 0) outcome = OutcomeInSet(at, value);
    return node.next + (node.test >> outcome & 1);
  }

  template <Tests kTests, size_t... kLane>
  std::array<uint32_t, kLanes> Leaves(const Group &group, const T *x, std::index_sequence<kLane...> /*lanes*/) const {
    // Looking for the end costs more than the steps that it could save in a shallow tree.
    constexpr uint32_t kBlindSteps = 6;
    const Node *nodes = nodes_.data();
    std::array<uint32_t, kLanes> at = group.roots;
    for (uint32_t step = 0; step < group.height; ++step) {
      if (step >= kBlindSteps && (nodes[at[kLane]].test | ...) == 0) break;
      ((at[kLane] = Next<kTests>(nodes, at[kLane], x)), ...);
    }
    return at;
  }

  std::vector<double> members_;
  std::vector<Node> nodes_;
  /// For each node, its votes or the members of its set.
  std::vector<Forest::Range> items_;
  std::vector<Vote> votes_;
  std::vector<Group> groups_;
  bool has_sets_ = false;
  int64_t features_ = 0;
  int64_t steps_ = 0;
};

/// Turns the totals of an example's votes into its scores and its class.
class Verdict {
 public:
  Verdict(const Call &call, const Forest &forest, int64_t classes)
      : aggregate_(AggregateOf(call)),
        transform_(ml::TransformOf(call)),
        trees_(forest.roots.size()),
        classifies_(classes > 0),
        base_(ml::NumbersOf<double>(call, {"base_values", "base_values_as_tensor"})) {
    int64_t voted = 0;
    for (const Forest::Vote &vote : forest.votes) voted = std::max<int64_t>(voted, vote.target + 1);
    targets_ = classifies_ ? classes : call.op().HasAttr("n_targets") ? call.Attr<int64_t>("n_targets") : voted;
    if (voted > targets_) {
      throw ValueError(fmt::format("a leaf votes for {0} {1}, but there are only {2}", classifies_ ? "class" : "target",
                                   voted - 1, targets_));
    }
    const auto all = [&](auto holds) { return std::ranges::all_of(forest.votes, holds); };
    if (classes == 2 && voted > 0 && all([&](const Forest::Vote &vote) { return vote.target == voted - 1; })) {
      lone_score_ = voted - 1;
      is_probability_ = transform_ == Transform::kProbit ||
                        (transform_ == Transform::kNone && all([](const auto &vote) { return vote.weight >= 0; }));
    }
    if (lone_score_ == 0 && base_.size() == 1) base_.push_back(0);
    if (!base_.empty()) ml::RequireCount("base_values", base_.size(), targets_);
  }

  Aggregate aggregate() const { return aggregate_; }
  bool adds() const { return aggregate_ == Aggregate::kSum || aggregate_ == Aggregate::kAverage; }
  int64_t targets() const { return targets_; }
  /// The total before any vote.
  double start() const { return adds() ? 0 : std::numeric_limits<double>::quiet_NaN(); }

  int64_t Reach(std::span<double> scores) const {
    for (size_t i = 0; i < scores.size(); ++i) {
      if (aggregate_ == Aggregate::kAverage && trees_ > 0) scores[i] /= static_cast<double>(trees_);
      if (!adds() && std::isnan(scores[i])) scores[i] = 0;
      if (!base_.empty()) scores[i] += base_[i];
    }
    if (lone_score_ == 0) {
      scores[1] = scores[0];
      scores[0] = is_probability_ ? 1 - scores[1] : -scores[1];
    }
    const int64_t chosen = lone_score_   ? static_cast<float>(scores[1]) > (is_probability_ ? 0.5F : 0)
                           : classifies_ ? ml::TopClass(transform_, scores)
                                         : 0;
    ml::Apply(transform_, scores);
    return chosen;
  }

 private:
  Aggregate aggregate_;
  Transform transform_;
  size_t trees_;
  bool classifies_;
  std::vector<double> base_;
  int64_t targets_;
  /// Where all votes between two classes have one id, that id. They are then for the second class.
  std::optional<int64_t> lone_score_;
  bool is_probability_ = false;
};

template <typename T>
class TreeKernel final : public ml::TableKernel {
 public:
  TreeKernel(const Call &given, const Forest &forest)
      : TableKernel(given, kDTypeOf<T>),
        labels_(ml::EntriesOf(given, {"classlabels_ints", "classlabels_strings"})),
        verdict_(given, forest, labels_.size()),
        trees_(forest, verdict_.adds()) {
    if (given.outputs.size() > 1 && labels_.size() == 0) throw ValueError("it needs at least one label");
  }

 private:
  void ResolveSizes(Extents &shape) const override { shape.back() = verdict_.targets(); }

  void Tally(const T *x, int64_t examples, int64_t features, double *totals) const {
    const int64_t targets = verdict_.targets();
    const double sign = verdict_.aggregate() == Aggregate::kMin ? 1 : -1;
    const auto add = [=](int64_t i, auto vote) { totals[i * targets + vote.target] += vote.weight; };
    const auto choose = [=](int64_t i, auto vote) {
      double &total = totals[i * targets + vote.target];
      if (!(sign * total <= sign * vote.weight)) total = vote.weight;
    };
    for (const auto &group : trees_.groups()) {
      verdict_.adds() ? trees_.Poll(group, x, examples, features, add)
                      : trees_.Poll(group, x, examples, features, choose);
    }
  }

  void Compute(const Array &x, const Array &y) const override {
    const int64_t examples = y.shape()[0];
    const int64_t targets = verdict_.targets();
    const int64_t features = x.shape().back();
    if (features < trees_.features()) {
      throw ValueError(fmt::format("a tree looks at feature {}, but x has only {}", trees_.features() - 1, features));
    }
    if (y.size() == 0) return;
    // A block of examples stays in the cache while one group of trees after another looks at it.
    constexpr int64_t kBlockElements = 1 << 15;
    const int64_t block = std::max<int64_t>(kBlockElements / (features + 2 * targets), 1);
    const std::span<int64_t> chosen = call().template Scratch<int64_t>(examples);
    ParallelFor(call().splitter(), examples, 4 * (trees_.steps() + targets), [&](int64_t begin, int64_t end) {
      std::vector<double> totals;
      for (int64_t first = begin; first < end; first += block) {
        const int64_t count = std::min(block, end - first);
        totals.assign(count * targets, verdict_.start());
        Tally(x.data<T>() + first * features, count, features, totals.data());
        for (int64_t i = 0; i < count; ++i) {
          chosen[first + i] = verdict_.Reach(std::span(totals).subspan(i * targets, targets));
        }
        VisitFloat(y.dtype(), [&]<typename Score> { std::ranges::copy(totals, y.data<Score>() + first * targets); });
      }
    });
    if (labels_.size() > 0) WriteLabels(labels_, chosen);
  }

  Array labels_;
  Verdict verdict_;
  PackedTrees<T> trees_;
};

std::unique_ptr<Kernel> MakeTrees(const Call &call) {
  const auto is_wide = [&](std::string_view name) {
    return call.op().HasAttr(name) && call.Attr<tensor::TensorPtr>(name)->data_type() == kNumberTypeFloat64;
  };
  if (call.In(0).dtype() == kNumberTypeFloat64 || is_wide("nodes_values_as_tensor")) {
    return std::make_unique<TreeKernel<double>>(call, ml::ReadForest(call));
  }
  return std::make_unique<TreeKernel<float>>(call, ml::ReadForest(call));
}

}  // namespace

KernelDefs MlTreeKernels() {
  const TypeSet all = TypeSet::All();
  return {
    IF_KEPT(Portable, "ml.TreeEnsemble", all, MakeTrees),
    IF_KEPT(Portable, "ml.TreeEnsembleClassifier", all, MakeTrees),
    IF_KEPT(Portable, "ml.TreeEnsembleRegressor", all, MakeTrees),
  };
}

}  // namespace mindspore::kernels
