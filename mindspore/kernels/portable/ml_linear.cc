// Linear models and support vector machines.

#include <cstring>
#include <numeric>

#include "kernels/portable/ml_kernel.h"
#include "kernels/scalar_types.h"
#include "utils/checked_math.h"

namespace mindspore::kernels {
namespace {

using ml::NumbersOf, ml::RequireCount, ml::Transform;
using Features = std::span<const float>;

/// The sum of `term(x[i], y[i])`, in as many partial sums as the compiler needs to use vectors.
template <typename Total, typename Term>
Total SumOver(Features x, const float *y, Term term) {
  constexpr size_t kWidth = 4;
  std::array<Total, kWidth> even{};
  std::array<Total, kWidth> odd{};
  size_t i = 0;
  for (; i + 2 * kWidth <= x.size(); i += 2 * kWidth) {
    for (size_t lane = 0; lane < kWidth; ++lane) even[lane] += term(x[i + lane], y[i + lane]);
    for (size_t lane = 0; lane < kWidth; ++lane) odd[lane] += term(x[i + kWidth + lane], y[i + kWidth + lane]);
  }
  Total rest = 0;
  for (; i < x.size(); ++i) rest += term(x[i], y[i]);
  for (size_t lane = 0; lane < kWidth; ++lane) even[lane] += odd[lane];
  return (even[0] + even[2]) + (even[1] + even[3]) + rest;
}

/// The terms of a machine's score are large and cancel, so they add up in float64.
double Weighed(Features similar, const float *weights) { return SumOver<double>(similar, weights, std::multiplies()); }

/// How many rows of a matrix are compared with an example at once.
constexpr size_t kPanelRows = 32;

/// The same sums for the rows of a panel, which holds them feature by feature.
template <typename Term, size_t... kQuad>
void SumOverPanel(Features x, const float *panel, Term term, float *out, std::index_sequence<kQuad...> /*quads*/) {
  using Quad [[gnu::vector_size(16)]] = float;
  const auto load = [](const float *from) { return Quad{from[0], from[1], from[2], from[3]}; };
  Quad totals[sizeof...(kQuad)] = {};
  for (const float feature : x) {
    const Quad spread = {feature, feature, feature, feature};
    ((totals[kQuad] += term(spread, load(panel + 4 * kQuad))), ...);
    panel += kPanelRows;
  }
  std::memcpy(out, totals, sizeof(totals));
}

/// Compares an example with each row of a matrix.
class Similarities {
 public:
  /// By dot products.
  Similarities(const Call &call, std::string_view name, int64_t rows)
      : name_(name), rows_(rows), matrix_(NumbersOf<float>(call, {name})) {
    if (rows <= 0 || size() % rows != 0) return;
    const size_t features = size() / rows;
    const std::vector<float> listed = matrix_;
    for (size_t row = 0; features > 0 && row < rows / kPanelRows * kPanelRows; ++row) {
      float *panel = matrix_.data() + (row - row % kPanelRows) * features;
      for (size_t i = 0; i < features; ++i) panel[i * kPanelRows + row % kPanelRows] = listed[row * features + i];
    }
  }

  /// By the kernel function of a support vector machine.
  static Similarities OfSupportVectors(const Call &call, int64_t rows) {
    Similarities made(call, "support_vectors", rows);
    const std::string_view kind = call.op().StringAttr("kernel_type");
    if (kind == "LINEAR") return made;
    made.kind_ = kind == "RBF" ? Kind::kRadial : kind == "POLY" ? Kind::kPolynomial : Kind::kSigmoid;
    const std::vector<float> parameters = NumbersOf<float>(call, {"kernel_params"});
    if (parameters.empty()) return made;
    RequireCount("kernel_params", parameters.size(), 3);
    made.gamma_ = parameters[0];
    made.offset_ = parameters[1];
    made.degree_ = parameters[2];
    return made;
  }

  int64_t rows() const { return rows_; }
  int64_t size() const { return std::ssize(matrix_); }

  void RequireFeatures(int64_t features) const {
    if (CheckedMul(features, rows_) == size()) return;
    throw ValueError(fmt::format("x has {} features, but the attribute {} has {} entries for {} of each", features,
                                 name_, size(), rows_));
  }

  void Compute(Features x, std::span<float> out) const {
    const auto each = [&](auto term) {
      size_t i = 0;
      for (; i + kPanelRows <= out.size(); i += kPanelRows) {
        SumOverPanel(x, matrix_.data() + i * x.size(), term, &out[i], std::make_index_sequence<kPanelRows / 4>());
      }
      for (; i < out.size(); ++i) out[i] = SumOver<float>(x, matrix_.data() + i * x.size(), term);
    };
    kind_ == Kind::kRadial ? each([](auto a, auto b) { return (a - b) * (a - b); }) : each(std::multiplies());
    Shape(out);
  }

 private:
  enum class Kind : uint8_t { kLinear, kPolynomial, kRadial, kSigmoid };

  void Shape(std::span<float> values) const {
    const auto apply = [values, gamma = gamma_, offset = kind_ == Kind::kRadial ? 0 : offset_](auto function) {
      for (float &value : values) value = function(gamma * value + offset);
    };
    if (kind_ == Kind::kLinear) return;
    if (kind_ == Kind::kRadial) return apply([](float x) { return std::exp(-x); });
    if (kind_ == Kind::kSigmoid) return apply([](float x) { return std::tanh(x); });
    if (degree_ == 2) return apply([](float x) { return x * x; });
    if (degree_ == 3) return apply([](float x) { return x * x * x; });
    apply([degree = degree_](float x) { return std::pow(x, degree); });
  }

  std::string_view name_;
  int64_t rows_;
  /// Whole panels, and then the remaining rows.
  std::vector<float> matrix_;
  Kind kind_ = Kind::kLinear;
  float gamma_ = 0;
  float offset_ = 0;
  float degree_ = 0;
};

/// A model whose scores follow from the similarities of an example.
class SimilarityKernel : public ml::TableKernel {
 public:
  SimilarityKernel(const Call &given, Similarities similarities)
      : TableKernel(given, kNumberTypeFloat32),
        labels_(ml::EntriesOf(given, {"classlabels_ints", "classlabels_strings"})),
        transform_(ml::TransformOf(given)),
        similarities_(std::move(similarities)) {
    if (given.outputs.size() > 1 && labels_.size() == 0) throw ValueError("it needs at least one label");
  }

 protected:
  /// Writes the scores before their transform, and gives a classifier's class. `spare` lasts from example to example.
  virtual int64_t Score(Features similar, std::span<double> scores, std::vector<double> &spare) const = 0;

  size_t classes() const { return labels_.size(); }
  size_t rows() const { return similarities_.rows(); }
  Transform transform() const { return transform_; }

 private:
  void Compute(const Array &x, const Array &y) const final {
    const int64_t examples = y.shape()[0];
    const int64_t width = y.shape()[1];
    const int64_t features = x.shape().back();
    similarities_.RequireFeatures(features);
    const std::span<int64_t> chosen = call().Scratch<int64_t>(examples);
    ParallelFor(call().splitter(), examples, similarities_.size() + 8 * width, [&](int64_t begin, int64_t end) {
      std::vector<float> similar(rows());
      std::vector<double> scores(width);
      std::vector<double> spare;
      for (int64_t i = begin; i < end; ++i) {
        similarities_.Compute({x.data<float>() + i * features, static_cast<size_t>(features)}, similar);
        chosen[i] = Score(similar, scores, spare);
        ml::Apply(transform_, scores);
        std::ranges::copy(scores, y.data<float>() + i * width);
      }
    });
    if (classes() > 0) WriteLabels(labels_, chosen);
  }

  Array labels_;
  Transform transform_;
  Similarities similarities_;
};

size_t LabelCount(const Call &call) { return ml::EntriesOf(call, {"classlabels_ints", "classlabels_strings"}).size(); }

class LinearKernel final : public SimilarityKernel {
 public:
  explicit LinearKernel(const Call &given)
      : SimilarityKernel(given, {given, "coefficients", RowsOf(given)}),
        intercepts_(NumbersOf<float>(given, {"intercepts"})) {
    if (!intercepts_.empty()) RequireCount("intercepts", intercepts_.size(), rows());
  }

 private:
  static int64_t RowsOf(const Call &call) {
    if (call.op().HasAttr("targets")) return call.Attr<int64_t>("targets");
    const bool has_one_score = LabelCount(call) == 2 && ml::EntriesOf(call, {"intercepts"}).size() == 1;
    return has_one_score ? 1 : static_cast<int64_t>(LabelCount(call));
  }

  int64_t Score(Features similar, std::span<double> scores, std::vector<double> & /*spare*/) const override {
    for (size_t i = 0; i < similar.size(); ++i) scores[i] = similar[i] + (intercepts_.empty() ? 0 : intercepts_[i]);
    if (similar.size() == scores.size()) return classes() > 0 ? ml::TopClass(transform(), scores) : 0;
    scores[1] = scores[0];
    scores[0] = ml::TakesLogits(transform()) ? -scores[1] : 1 - scores[1];
    return static_cast<int64_t>(scores[1] > 0);
  }

  std::vector<float> intercepts_;
};

float FirstRho(const Call &call) {
  const std::vector<float> rho = NumbersOf<float>(call, {"rho"});
  if (rho.empty()) throw ValueError("it needs the attribute rho");
  return rho[0];
}

class SvmRegressorKernel final : public SimilarityKernel {
 public:
  SvmRegressorKernel(const Call &given, int64_t vectors)
      : SimilarityKernel(
          given, vectors > 0 ? Similarities::OfSupportVectors(given, vectors) : Similarities(given, "coefficients", 1)),
        weights_(vectors > 0 ? NumbersOf<float>(given, {"coefficients"}) : std::vector<float>{1}),
        rho_(FirstRho(given)),
        gives_sign_(given.Attr<bool>("one_class")) {
    RequireCount("coefficients", weights_.size(), rows());
  }

 private:
  int64_t Score(Features similar, std::span<double> scores, std::vector<double> & /*spare*/) const override {
    const double score = Weighed(similar, weights_.data()) + rho_;
    scores[0] = !gives_sign_ ? score : score > 0 ? 1 : -1;
    return 0;
  }

  std::vector<float> weights_;
  double rho_;
  bool gives_sign_;
};

std::unique_ptr<Kernel> MakeSvmRegressor(const Call &call) {
  return std::make_unique<SvmRegressorKernel>(call, call.Attr<int64_t>("n_supports"));
}

/// Without support vectors there is a row of coefficients for each class.
class LinearSvmKernel final : public SimilarityKernel {
 public:
  explicit LinearSvmKernel(const Call &given)
      : SimilarityKernel(given, {given, "coefficients", static_cast<int64_t>(LabelCount(given))}),
        rho_(FirstRho(given)),
        has_threshold_(classes() == 2 && ml::EntriesOf(given, {"prob_a"}).size() == 0),
        is_positive_(std::ranges::all_of(NumbersOf<float>(given, {"coefficients"}), [](float x) { return x >= 0; })) {}

 private:
  int64_t Score(Features similar, std::span<double> scores, std::vector<double> & /*spare*/) const override {
    std::ranges::transform(similar, scores.begin(), [this](float product) { return product + rho_; });
    const int64_t top = ml::TopClass(transform(), scores);
    // ONNX's evaluator and ONNX Runtime both take any high score for a vote for the second of two classes.
    return has_threshold_ && (is_positive_ ? scores[top] >= 0.5 : scores[top] > 0) ? 1 : top;
  }

  float rho_;
  bool has_threshold_;
  bool is_positive_;
};

/// The probabilities of the classes from those of each against each other, by the second method of Wu, Lin and Weng
/// (2004), which minimises `p'Qp`. It stops where LIBSVM does, since its models were validated with those results.
void CouplePairs(std::span<const double> q, std::span<double> p) {
  constexpr int kMaxRounds = 100;
  const size_t count = p.size();
  const auto gradient = [&](size_t i) { return std::inner_product(p.begin(), p.end(), q.begin() + i * count, 0.0); };
  std::ranges::fill(p, 1.0 / count);
  for (int round = 0; round < kMaxRounds; ++round) {
    double objective = 0;
    double lowest = std::numeric_limits<double>::infinity();
    double highest = -lowest;
    for (size_t i = 0; i < count; ++i) {
      const double slope = gradient(i);
      objective += p[i] * slope;
      lowest = std::min(lowest, slope);
      highest = std::max(highest, slope);
    }
    if (std::max(highest - objective, objective - lowest) < 0.005 / count) return;
    for (size_t i = 0; i < count; ++i) {
      const double slope = gradient(i);
      const double step = (objective - slope) / q[i * count + i];
      const double shrink = 1 / (1 + step);
      objective = (objective + step * (objective + slope)) * shrink * shrink;
      p[i] += step;
      for (double &probability : p) probability *= shrink;
    }
  }
}

/// One machine for each pair of classes, which votes for one of the two.
class PairwiseSvmKernel final : public SimilarityKernel {
 public:
  PairwiseSvmKernel(const Call &given, std::vector<int64_t> starts)
      : SimilarityKernel(given, Similarities::OfSupportVectors(given, starts.back())),
        starts_(std::move(starts)),
        weights_(NumbersOf<float>(given, {"coefficients"})),
        rho_(NumbersOf<float>(given, {"rho"})),
        slopes_(NumbersOf<float>(given, {"prob_a"})),
        offsets_(NumbersOf<float>(given, {"prob_b"})) {
    if (classes() < 2) throw ValueError("it needs at least two labels");
    RequireCount("vectors_per_class", starts_.size() - 1, classes());
    RequireCount("coefficients", weights_.size(), CheckedMul(static_cast<int64_t>(classes()) - 1, starts_.back()));
    RequireCount("rho", rho_.size(), classes() * (classes() - 1) / 2);
    if (!slopes_.empty()) RequireCount("prob_a", slopes_.size(), rho_.size());
    RequireCount("prob_b", offsets_.size(), slopes_.size());
  }

 private:
  /// What the support vectors of one class say in the machine for that class and another.
  double Support(Features similar, size_t own, size_t other) const {
    const float *weights = weights_.data() + (other > own ? other - 1 : other) * rows();
    return Weighed(similar.subspan(starts_[own], starts_[own + 1] - starts_[own]), weights + starts_[own]);
  }

  int64_t Score(Features similar, std::span<double> scores, std::vector<double> &spare) const override {
    const size_t count = classes();
    spare.assign(slopes_.empty() ? count : count + count * count, 0);
    const std::span votes = std::span(spare).first(count);
    const std::span q = std::span(spare).subspan(count);
    for (size_t i = 0, pair = 0; i < count; ++i) {
      for (size_t j = i + 1; j < count; ++j, ++pair) {
        const double score = Support(similar, i, j) + Support(similar, j, i) + rho_[pair];
        ++votes[score > 0 ? i : j];
        if (q.empty()) {
          scores[pair] = score;
          continue;
        }
        constexpr double kLeast = 1e-7;
        const double wins = std::clamp(ml::Logistic(-score * slopes_[pair] - offsets_[pair]), kLeast, 1 - kLeast);
        q[i * count + i] += (1 - wins) * (1 - wins);
        q[j * count + j] += wins * wins;
        q[i * count + j] = q[j * count + i] = -wins * (1 - wins);
      }
    }
    if (!q.empty()) {
      CouplePairs(q, scores);
    } else if (count == 2) {
      scores[1] = scores[0];
      scores[0] = transform() == Transform::kProbit ? 1 - scores[1] : -scores[1];
    }
    return std::ranges::max_element(votes) - votes.begin();
  }

  /// Where the support vectors of each class start, and where the last end.
  std::vector<int64_t> starts_;
  std::vector<float> weights_;
  std::vector<float> rho_;
  std::vector<float> slopes_;
  std::vector<float> offsets_;
};

std::unique_ptr<Kernel> MakeSvmClassifier(const Call &call) {
  std::vector<int64_t> starts = {0};
  for (const int64_t count : ml::IntsOf(call, "vectors_per_class")) {
    if (count < 0) throw ValueError(fmt::format("the attribute vectors_per_class has the negative entry {}", count));
    starts.push_back(CheckedAdd(starts.back(), count));
  }
  if (starts.back() == 0) return std::make_unique<LinearSvmKernel>(call);
  return std::make_unique<PairwiseSvmKernel>(call, std::move(starts));
}

}  // namespace

KernelDefs MlLinearKernels() {
  const TypeSet all = TypeSet::All();
  return {
    IF_KEPT(Portable, "ml.LinearRegressor", all, ml::Make<LinearKernel>),
    IF_KEPT(Portable, "ml.LinearClassifier", all, ml::Make<LinearKernel>),
    IF_KEPT(Portable, "ml.SVMRegressor", all, MakeSvmRegressor),
    IF_KEPT(Portable, "ml.SVMClassifier", all, MakeSvmClassifier),
  };
}

}  // namespace mindspore::kernels
