#include <optional>

#include "kernels/copy.h"
#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

struct Box {
  std::array<float, 2> low;
  std::array<float, 2> high;

  Box(const float *numbers, bool centered) {
    for (const size_t i : {0, 1}) {
      const float a = centered ? numbers[i] - numbers[i + 2] / 2 : numbers[i];
      const float b = centered ? numbers[i] + numbers[i + 2] / 2 : numbers[i + 2];
      std::tie(low[i], high[i]) = std::minmax(a, b);
    }
  }
};

/// Some boxes, with a list for each number so that many are compared at once.
class BoxList {
 public:
  void Add(const Box &box) {
    const std::array numbers = {box.low[0], box.low[1], box.high[0], box.high[1]};
    for (size_t i = 0; i < numbers.size(); ++i) lists_[i].push_back(numbers[i]);
  }

  bool Suppress(const Box &box, float max_overlap) const {
    constexpr int64_t kAtOnce = 64;
    const int64_t count = std::ssize(lists_[0]);
    const float *top = lists_[0].data(), *left = lists_[1].data(), *bottom = lists_[2].data(),
                *right = lists_[3].data();
    const float area = (box.high[0] - box.low[0]) * (box.high[1] - box.low[1]);
    for (int64_t first = 0; first < count; first += kAtOnce) {
      const int64_t end = std::min(first + kAtOnce, count);
      // Most boxes do not even touch.
      int touches = 0;
      for (int64_t i = first; i < end; ++i)
        touches |=
          (top[i] < box.high[0]) & (box.low[0] < bottom[i]) & (left[i] < box.high[1]) & (box.low[1] < right[i]);
      if (touches == 0) continue;
      int overlaps = 0;
      for (int64_t i = first; i < end; ++i) {
        const float height = std::min(box.high[0], bottom[i]) - std::max(box.low[0], top[i]);
        const float width = std::min(box.high[1], right[i]) - std::max(box.low[1], left[i]);
        const float shared = height * width;
        overlaps |= (height > 0) & (width > 0) &
                    (shared / (area + (bottom[i] - top[i]) * (right[i] - left[i]) - shared) > max_overlap);
      }
      if (overlaps != 0) return true;
    }
    return false;
  }

 private:
  std::array<std::vector<float>, 4> lists_;
};

/// The boxes that have been kept, in bands by their top edge. A box need not be compared with those far from it, as
/// are those of other classes where an exporter has moved each class apart.
class KeptBoxes {
 public:
  explicit KeptBoxes(std::span<const Box> candidates) {
    constexpr size_t kBoxesPerBand = 64;
    double last = -std::numeric_limits<double>::infinity();
    bool are_finite = true;
    for (const Box &box : candidates) {
      first_ = std::min<double>(first_, box.low[0]);
      last = std::max<double>(last, box.low[0]);
      tallest_ = std::max(tallest_, double{box.high[0]} - box.low[0]);
      are_finite = are_finite && std::isfinite(box.low[0]) && std::isfinite(box.high[0]);
    }
    bands_.resize(are_finite && first_ < last ? candidates.size() / kBoxesPerBand + 1 : 1);
    band_height_ = (last - first_) / static_cast<double>(bands_.size());
  }

  void Add(const Box &box) { bands_[BandOf(box.low[0])].Add(box); }

  bool Suppress(const Box &box, float max_overlap) const {
    for (size_t band = BandOf(box.low[0] - tallest_), last = BandOf(box.high[0]); band <= last; ++band) {
      if (bands_[band].Suppress(box, max_overlap)) return true;
    }
    return false;
  }

 private:
  size_t BandOf(double top) const {
    if (bands_.size() == 1) return 0;
    return static_cast<size_t>(std::clamp((top - first_) / band_height_, 0.0, static_cast<double>(bands_.size() - 1)));
  }

  std::vector<BoxList> bands_;
  double first_ = std::numeric_limits<double>::infinity();
  double band_height_ = 0;
  double tallest_ = 0;
};

/// Finds its result when it is asked for the size, and keeps that until it runs.
class Suppression final : public Kernel {
 public:
  using Kernel::Kernel;

 private:
  void ResolveSizes(Extents &shape) const override {
    if (!std::ranges::all_of(call().inputs,
                             [](const Array *input) { return input == nullptr || input->has_storage(); }))
      return Kernel::ResolveSizes(shape);
    shape[0] = std::ssize(found_.emplace(SelectBoxes())) / 3;
  }

  void Run() const override {
    std::vector<int64_t> rows = found_ ? *std::exchange(found_, std::nullopt) : SelectBoxes();
    Copy(Array::View(kNumberTypeInt64, rows.data(), Extents{std::ssize(rows) / 3, 3}, Extents{3, 1}), call().Out());
  }

  const float *Floats(size_t i) const {
    const Array copy = call().environment->Scratch(kNumberTypeFloat32, call().In(i).shape());
    Copy(call().In(i), copy);
    return copy.data<float>();
  }

  /// The rows of the result, one after another.
  std::vector<int64_t> SelectBoxes() const {
    const Call &c = call();
    const Extents &shape = c.In(1).shape();
    const int64_t most = std::clamp<int64_t>(c.Has(2) ? c.Ints(2)[0] : 0, 0, shape[2]);
    const auto max_overlap = static_cast<float>(c.Has(3) ? c.Number(3) : 0);
    const std::optional<double> min_score = c.Has(4) ? std::optional(c.Number(4)) : std::nullopt;
    const bool centered = c.Attr<int64_t>("center_point_box") != 0;
    const float *boxes = Floats(0);
    const float *scores = Floats(1);
    std::vector<int64_t> rows;
    std::vector<std::pair<float, int64_t>> candidates;
    std::vector<Box> sorted;
    for (int64_t list = 0; most != 0 && list < shape[0] * shape[1]; ++list, scores += shape[2]) {
      candidates.clear();
      for (int64_t i = 0; i < shape[2]; ++i) {
        if (min_score ? scores[i] > *min_score : !std::isnan(scores[i])) candidates.emplace_back(-scores[i], i);
      }
      std::ranges::sort(candidates);
      sorted.clear();
      for (const auto &[score, i] : candidates)
        sorted.emplace_back(boxes + (list / shape[1] * shape[2] + i) * 4, centered);
      KeptBoxes kept(sorted);
      // Boxes that do not touch overlap by 0, which a negative threshold counts too.
      int64_t left = max_overlap < 0 ? 1 : most;
      for (size_t i = 0; i < sorted.size() && left != 0; ++i) {
        if (kept.Suppress(sorted[i], max_overlap)) continue;
        kept.Add(sorted[i]);
        rows.insert(rows.end(), {list / shape[1], list % shape[1], candidates[i].second});
        --left;
      }
    }
    return rows;
  }

  mutable std::optional<std::vector<int64_t>> found_;
};

std::unique_ptr<Kernel> MakeSuppression(Call call) { return std::make_unique<Suppression>(std::move(call)); }

}  // namespace

KernelDefs SuppressionKernels() {
  return {IF_KEPT(Portable, "NonMaxSuppression", TypeSet{kNumberTypeFloat32}, MakeSuppression)};
}

}  // namespace mindspore::kernels
