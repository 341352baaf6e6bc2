#include "formats/onnx/narrow_labels.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <optional>

#include "compiler/check.h"
#include "compiler/findings.h"
#include "utils/text.h"

namespace mindspore::onnx {
namespace {

struct LabelledAxis {
  size_t input;
  size_t axis;
  Dim label;
};

std::vector<LabelledAxis> LabelledAxes(const compiler::Report &report) {
  std::vector<LabelledAxis> axes;
  for (size_t i = 0; i < report.inputs.size(); ++i) {
    const auto *type = report.inputs[i].type->as<abstract::AbstractTensor>();
    for (size_t axis = 0; type != nullptr && axis < type->dims().size(); ++axis) {
      if (!type->dims()[axis].is_static()) axes.push_back({i, axis, type->dims()[axis]});
    }
  }
  return axes;
}

/// What a run requires: of every run, or of those in which the data chooses one branch.
struct RunDemands {
  std::vector<compiler::Requirement> requirements;
  bool can_run = true;

  bool AreMetBy(const symbolic::Bindings &sizes) const {
    return can_run && std::ranges::all_of(requirements, [&](const compiler::Requirement &needed) {
             return needed.condition.Evaluate(sizes).value_or(true);
           });
  }
};

std::vector<RunDemands> DemandsOfRuns(const FuncGraph &graph, const compiler::Report &report) {
  std::vector<RunDemands> all{{report.requirements}};
  for (const CNodePtr &node : graph.order_list()) {
    if (!node->IsApply(prim::kPrimIf) || node->input(1)->abstract() == nullptr) continue;
    const auto *condition = node->input(1)->abstract()->as<abstract::AbstractTensor>();
    for (const size_t i : {2, 3}) {
      RunDemands &demands = all.emplace_back(RunDemands{report.requirements});
      if (condition == nullptr || condition->contents() != nullptr ||
          !node->attrs().contains(compiler::SubgraphConditions::Key(i))) {
        continue;
      }
      const compiler::SubgraphConditions &own = compiler::ConditionsOf(*node, i);
      std::ranges::copy(own.conditions(), std::back_inserter(demands.requirements));
      demands.can_run = own.can_run();
    }
  }
  return all;
}

/// Sizes that differ, since 0, 1 and equal sizes broadcast by chance.
symbolic::Bindings DistinctSizes(const std::vector<LabelledAxis> &axes, int64_t first, int64_t step) {
  symbolic::Bindings sizes;
  for (const LabelledAxis &axis : axes) {
    if (axis.label.is_symbol()) sizes.emplace(axis.label.ToString(), first + step * std::ssize(sizes));
  }
  return sizes;
}

/// The axes whose labels may be to blame if small sizes do not meet the demands. A plain name is only if two inputs
/// share it, and larger sizes do not help.
std::vector<size_t> Suspects(const std::vector<LabelledAxis> &axes, const RunDemands &demands) {
  const bool wants_larger = std::ranges::any_of(std::array<int64_t, 3>{32, 224, 416}, [&](int64_t size) {
    return demands.AreMetBy(DistinctSizes(axes, size, size));
  });
  absl::flat_hash_map<Dim, size_t> first_inputs;
  std::vector<size_t> suspects;
  for (size_t i = 0; i < axes.size(); ++i) {
    const bool is_shared = first_inputs.try_emplace(axes[i].label, axes[i].input).first->second != axes[i].input;
    if (!axes[i].label.is_symbol() || (is_shared && !wants_larger)) suspects.push_back(i);
  }
  // A formula is the likeliest to be wrong, and the name of a batch the least.
  std::ranges::stable_sort(suspects, {},
                           [&](size_t i) { return std::pair(axes[i].label.is_symbol(), axes[i].axis == 0); });
  return suspects;
}

/// The axis and a size for it with which the unlabelled model runs, where the others have the sizes of their labels.
std::optional<std::pair<size_t, int64_t>> FindRemedy(const std::vector<LabelledAxis> &axes,
                                                     const std::vector<size_t> &suspects,
                                                     const symbolic::Bindings &sizes,
                                                     const std::vector<LabelledAxis> &free_axes,
                                                     const RunDemands &demands) {
  constexpr int64_t kLargestTried = 64;
  constexpr size_t kMostSuspects = 16;
  symbolic::Bindings tried;
  for (size_t i = 0; i < axes.size(); ++i) {
    const std::optional<int64_t> size = axes[i].label.Evaluate(sizes);
    if (!size) return std::nullopt;
    tried.emplace(free_axes[i].label.ToString(), *size);
  }
  // Then it is only that the second check knows less.
  if (demands.AreMetBy(tried)) return std::nullopt;
  for (const size_t suspect : std::span(suspects).first(std::min(suspects.size(), kMostSuspects))) {
    const Dim label = axes[suspect].label;
    symbolic::Bindings changed = tried;
    for (int64_t size = 2; size <= kLargestTried; ++size) {
      for (size_t i = 0; i < axes.size(); ++i) {
        if (label.is_symbol() ? i == suspect : axes[i].label == label) changed[free_axes[i].label.ToString()] = size;
      }
      if (demands.AreMetBy(changed)) return std::pair(suspect, size);
    }
  }
  return std::nullopt;
}

}  // namespace

void WarnOfNarrowLabels(const FuncGraph &graph, compiler::Report &report, const UnlabelledCheck &check_unlabelled) {
  const std::vector<LabelledAxis> axes = LabelledAxes(report);
  const symbolic::Bindings sizes = DistinctSizes(axes, 2, 1);
  const std::vector<RunDemands> runs = DemandsOfRuns(graph, report);
  std::optional<std::pair<FuncGraphPtr, compiler::Report>> unlabelled;
  std::vector<RunDemands> free_runs;
  for (size_t run = 0; run < runs.size(); ++run) {
    const std::vector<size_t> suspects = runs[run].AreMetBy(sizes) ? std::vector<size_t>() : Suspects(axes, runs[run]);
    if (suspects.empty()) continue;
    if (!unlabelled) {
      unlabelled = check_unlabelled();
      free_runs = DemandsOfRuns(*unlabelled->first, unlabelled->second);
    }
    const std::vector<LabelledAxis> free_axes = LabelledAxes(unlabelled->second);
    if (!unlabelled->second.ok() || free_axes.size() != axes.size() || free_runs.size() != runs.size()) return;
    const auto remedy = FindRemedy(axes, suspects, sizes, free_axes, free_runs[run]);
    if (!remedy) continue;
    const LabelledAxis &axis = axes[remedy->first];
    const std::string &name = report.inputs[axis.input].name;
    const auto spell = [](const auto &entry) { return fmt::format("{} = {}", entry.first, entry.second); };
    return report.diagnostics.push_back(
      {compiler::Diagnostic::Kind::kWarning,
       fmt::format("{}: the label {} of axis {} is narrower than the graph, which takes {} there for {}\n"
                   "this report holds where the label does; --input gives the size a name of its own",
                   compiler::NodeTitle("input", name), axis.label, axis.axis, remedy->second,
                   JoinText(sizes, ", ", spell)),
       name});
  }
}

}  // namespace mindspore::onnx
