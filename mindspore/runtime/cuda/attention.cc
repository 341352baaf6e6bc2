#include "kernels/copy.h"
#include "runtime/cuda/families.h"
#include "runtime/cuda/formulas.h"
#include "runtime/cuda/queue.h"

namespace mindspore::runtime::cuda {
namespace {

/// Appends a `Matrices` of source/attention.cuh.
void AppendMatrices(Words &words, const Array &array, const fused::Attention::Operand &form = {}) {
  const size_t rows = array.rank() - 2;
  words.insert(words.end(), {AddressOf(array), StepOf(array, rows + (form.transposed ? 1 : 0)),
                             StepOf(array, rows + (form.transposed ? 0 : 1)), form.repeat});
  const Array heads = Axes(array, 0, rows);
  const Array order = Counter(heads.shape());
  AppendWalk(words, kernels::MergedLoops(std::array{&heads, &order}, 1), std::array{&heads});
}

class Attender {
 public:
  Attender(const Call &call, fused::Attention attention)
      : attention_(std::move(attention)), dtype_(call.Out().dtype()) {
    stages_ = "struct Stages {\n";
    AddStage(call, attention_.before_softmax, "Before");
    AddStage(call, attention_.after_softmax, "After");
    stages_ += "};\n";
    by_rows_ = Declare("attention_rows.cuh", fmt::format("AttendByRows<{}", TypeName(dtype_)));
  }

  void operator()(const Call &call) {
    constexpr int kThreads = 128;
    constexpr int64_t kTile = 64;
    constexpr int64_t kMinRowsForTiles = 8;
    const Array &result = call.Out();
    const Array &keys = call.In(1);
    const int64_t rows = result.shape()[result.rank() - 2];
    const int64_t width = result.shape().back();
    const int64_t depth = keys.shape()[keys.rank() - (attention_.keys.transposed ? 1 : 2)];
    const int64_t length = keys.shape()[keys.rank() - (attention_.keys.transposed ? 2 : 1)];
    if (length == 0) return Fill(result, 0);

    Words words = {rows,
                   length,
                   depth,
                   width,
                   WordOf(attention_.queries.scale * attention_.keys.scale),
                   WordOf(attention_.values.scale)};
    AppendMatrices(words, result);
    AppendMatrices(words, call.In(0), attention_.queries);
    AppendMatrices(words, keys, attention_.keys);
    AppendMatrices(words, call.In(2), attention_.values);
    Extents scores = result.shape();
    scores.back() = length;
    for (const size_t leaf : leaves_) AppendMatrices(words, call.In(leaf).BroadcastTo(scores));
    if (leaves_.empty()) AppendMatrices(words, result);

    const int64_t heads = result.size() / (rows * width);
    const Function *by_tiles = ByTiles(depth, width);
    if (by_tiles == nullptr || rows < kMinRowsForTiles)
      return Queue::Current().Launch(*by_rows_, heads * rows, kThreads, std::move(words));
    Queue::Current().Launch(*by_tiles, heads * ((rows + kTile - 1) / kTile), kThreads, std::move(words));
  }

 private:
  void AddStage(const Call &call, const fused::Attention::Stage &stage, std::string_view name) {
    std::string loads;
    std::vector<std::string> names;
    for (size_t i = stage.first_operand; i < stage.first_operand + stage.leaf_count; ++i) {
      names.push_back(call.Has(i) ? fmt::format("x{}", leaves_.size()) : "score");
      if (!call.Has(i)) continue;
      loads += fmt::format("const auto x{0} = leaves.template Get<{1}>({0}, row, column);\n", leaves_.size(),
                           TypeName(call.In(i).dtype()));
      leaves_.push_back(i);
    }
    stages_ += fmt::format(
      "template <typename Leaves>\nstatic float {}(float score, const Leaves &leaves, Index row, Index column) "
      "{{\n{}{}return y;\n}}\n",
      name, loads, Spell(stage.chain, names, "y", Rounding::kAtTheEnd));
  }

  /// `start` is an instance without its last argument.
  const Function *Declare(std::string_view header, std::string_view start) const {
    return &Queue::Current().gpu().functions.Declare(
      fmt::format("#include \"{}\"\n{}KERNEL(AttentionArguments<{}>) {{ {}, Stages>(arguments); }}\n", header, stages_,
                  std::max<size_t>(leaves_.size(), 1), start));
  }

  /// Null if there is none. It is declared whether or not this run needs it, so that a longer prompt compiles nothing.
  const Function *ByTiles(int64_t depth, int64_t width) {
    constexpr int64_t kUnit = 16;
    constexpr int64_t kMost = 128;
    if (dtype_ == kNumberTypeFloat32 || depth == 0 || std::max(depth, width) > kMost) return nullptr;
    const std::pair units((depth + kUnit - 1) / kUnit, (width + kUnit - 1) / kUnit);
    const Function *&function = by_tiles_[units];
    if (function == nullptr)
      function = Declare("attention_tiles.cuh", fmt::format("AttendByTiles<{}, {}, {}", TypeName(dtype_),
                                                            units.first * kUnit, units.second * kUnit));
    return function;
  }

  fused::Attention attention_;
  TypeId dtype_;
  std::string stages_;
  /// The operands that the stages read.
  std::vector<size_t> leaves_;
  const Function *by_rows_;
  std::map<std::pair<int64_t, int64_t>, const Function *> by_tiles_;
};

}  // namespace

kernels::KernelDef KernelFor(const fused::Attention &attention) {
  return {.make = Prepared([attention](const Call &call) { return Attender(call, attention); })};
}

}  // namespace mindspore::runtime::cuda
