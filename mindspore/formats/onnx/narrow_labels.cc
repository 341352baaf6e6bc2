#include "formats/onnx/narrow_labels.h"

#include <algorithm>
#include <optional>

#include "compiler/check.h"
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

bool MeetsRequirements(const compiler::Report &report, const symbolic::Bindings &sizes) {
  return std::ranges::all_of(report.requirements, [&](const compiler::Requirement &needed) {
    return needed.condition.Evaluate(sizes).value_or(true);
  });
}

}  // namespace

void WarnOfNarrowLabels(compiler::Report &report, const std::function<compiler::Report()> &check_without_formulas) {
  constexpr int64_t kLargestTried = 64;
  const std::vector<LabelledAxis> axes = LabelledAxes(report);
  if (std::ranges::all_of(axes, &Dim::is_symbol, &LabelledAxis::label)) return;
  // Small sizes that differ, since 0, 1 and equal sizes broadcast by chance.
  symbolic::Bindings sizes;
  for (const LabelledAxis &axis : axes) {
    if (axis.label.is_symbol()) sizes.emplace(axis.label.ToString(), 2 + std::ssize(sizes));
  }
  if (MeetsRequirements(report, sizes)) return;
  const compiler::Report loose = check_without_formulas();
  const std::vector<LabelledAxis> loose_axes = LabelledAxes(loose);
  if (!loose.ok() || loose_axes.size() != axes.size()) return;

  symbolic::Bindings tried;
  for (size_t i = 0; i < axes.size(); ++i) {
    const std::optional<int64_t> size = axes[i].label.Evaluate(sizes);
    if (!size) return;
    tried.emplace(loose_axes[i].label.ToString(), *size);
  }
  // Then it is only that the second check knows less.
  if (MeetsRequirements(loose, tried)) return;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].label.is_symbol()) continue;
    symbolic::Bindings changed = tried;
    for (int64_t size = 2; size <= kLargestTried; ++size) {
      changed[loose_axes[i].label.ToString()] = size;
      if (!MeetsRequirements(loose, changed)) continue;
      const std::string &name = report.inputs[axes[i].input].name;
      const auto spell = [](const auto &entry) { return fmt::format("{} = {}", entry.first, entry.second); };
      return report.diagnostics.push_back(
        {compiler::Diagnostic::Kind::kWarning,
         fmt::format("{}: the label {} of axis {} is narrower than the graph, which takes {} there for {}\n"
                     "this report holds where the label does; --input gives the size a name of its own",
                     compiler::NodeTitle("input", name), axes[i].label, axes[i].axis, size,
                     JoinText(sizes, ", ", spell)),
         name});
    }
  }
}

}  // namespace mindspore::onnx
