#include <numeric>

#include "kernels/copy.h"
#include "runtime/cuda/families.h"
#include "runtime/cuda/formulas.h"
#include "runtime/cuda/queue.h"

namespace mindspore::runtime::cuda {
namespace {

/// Appends a `Matrices` of source/attention.cuh.
void AppendMatrices(Words &words, const Array &array, int64_t repeat = 1) {
  const size_t rows = array.rank() - 2;
  words.insert(words.end(), {AddressOf(array), StepOf(array, rows), StepOf(array, rows + 1), repeat});
  const Array heads = Axes(array, 0, rows);
  const Array order = Counter(heads.shape());
  AppendWalk(words, kernels::MergedLoops(std::array{&heads, &order}, 1), std::array{&heads});
}

/// Scratch memory for an array whose rows are to be whole packs, with zeros after their ends.
Array RoomInPacks(const Call &call, const Array &array) {
  const int64_t in_pack = kPackBytes / array.item_size();
  Extents shape = array.shape();
  shape.back() = (shape.back() + in_pack - 1) / in_pack * in_pack;
  const Array room = call.environment->Scratch(array.dtype(), shape);
  if (shape != array.shape()) Fill(room, 0);
  return room.Sliced(shape.size() - 1, 0, array.shape().back());
}

/// The matrices or their transposes, with rows of whole packs.
Array InPacks(const Call &call, Array matrices, bool transposes) {
  if (transposes) {
    Extents axes(matrices.rank());
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(axes.back(), axes[axes.size() - 2]);
    matrices = matrices.Transposed(axes);
  }
  if (matrices.size() == 0 || HasPackedRows(matrices)) return matrices;
  Array room = RoomInPacks(call, matrices);
  Copy(matrices, room);
  return room;
}

class Attender {
 public:
  Attender(const Call &call, fused::Attention attention)
      : attention_(std::move(attention)), dtype_(call.Out().dtype()) {
    stages_ = fmt::format("struct Stages {{\nstatic constexpr bool kNeedsWeights = {};\n",
                          !attention_.after_softmax.chain.instructions.empty());
    AddStage(call, attention_.before_softmax, "Before");
    AddStage(call, attention_.after_softmax, "After");
    AddStage(call, attention_.last, "Last");
    stages_ += "};\n";
    by_rows_ = Declare("attention_rows.cuh", fmt::format("AttendByRows<{}", TypeName(dtype_)));
  }

  void operator()(const Call &call) {
    constexpr int kThreadsForRow = 256;
    constexpr int kThreadsForTile = 128;
    constexpr int64_t kTile = 64;
    constexpr int64_t kMinRowsForTiles = 16;
    const Array &given = call.Out();
    const Array queries = InPacks(call, call.In(0), attention_.queries.transposed);
    const Array keys = InPacks(call, call.In(1), !attention_.keys.transposed);
    const Array values = InPacks(call, call.In(2), attention_.values.transposed);
    const Array result = HasPackedRows(given) ? given : RoomInPacks(call, given);
    const int64_t rows = result.shape()[result.rank() - 2];
    const int64_t width = result.shape().back();
    const int64_t depth = keys.shape().back();
    const int64_t length = keys.shape()[keys.rank() - 2];

    Words words = {rows,
                   length,
                   depth,
                   width,
                   WordOf(attention_.queries.scale * attention_.keys.scale),
                   WordOf(attention_.values.scale)};
    words.reserve(words.size() + (4 + leaves_.size()) * (2 * kMaxLoops + 5));
    AppendMatrices(words, result);
    AppendMatrices(words, queries, attention_.queries.repeat);
    AppendMatrices(words, keys, attention_.keys.repeat);
    AppendMatrices(words, values, attention_.values.repeat);
    Extents scores = result.shape();
    scores.back() = length;
    for (const size_t leaf : leaves_) AppendMatrices(words, call.In(leaf).BroadcastTo(scores));

    const int64_t heads = result.size() / (rows * width);
    const Function *by_tiles = ByTiles(depth, width);
    if (by_tiles == nullptr || rows < kMinRowsForTiles || length == 0) {
      Queue::Current().Launch(*by_rows_, heads * rows, kThreadsForRow, std::move(words));
    } else {
      Queue::Current().Launch(*by_tiles, heads * ((rows + kTile - 1) / kTile), kThreadsForTile, std::move(words));
    }
    if (result.bytes() != given.bytes()) Copy(result, given);
  }

 private:
  void AddStage(const Call &call, const fused::Attention::Stage &stage, std::string_view name) {
    std::string loads;
    std::vector<std::string> names;
    for (size_t i = stage.first_operand; i < stage.first_operand + stage.leaf_count; ++i) {
      names.push_back(call.Has(i) ? fmt::format("x{}", leaves_.size()) : "score");
      if (!call.Has(i)) continue;
      loads += fmt::format("const auto x{0} = head.template Leaf<{1}>({0}, row, column);\n", leaves_.size(),
                           TypeName(call.In(i).dtype()));
      leaves_.push_back(i);
    }
    if (names.empty()) names.emplace_back("score");
    stages_ += fmt::format(
      "template <typename Head>\nstatic float {}(float score, const Head &head, Index row, Index column) "
      "{{\n{}{}return y;\n}}\n",
      name, loads, Spell(stage.chain, names, "y", Rounding::kAtTheEnd));
  }

  /// `start` is an instance without its last argument.
  const Function *Declare(std::string_view header, std::string_view start) const {
    return &Queue::Current().Declare(
      fmt::format("#include \"{}\"\n{}EARLY_KERNEL(AttentionArguments<{}>) {{ {}, Stages>(arguments); }}\n", header,
                  stages_, leaves_.size(), start));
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
