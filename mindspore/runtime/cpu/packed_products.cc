#include "runtime/cpu/packed_products.h"

#include "runtime/cpu/product_target.h"
#include "runtime/cpu/row_program.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;

/// What may stay in the second-level cache while other data streams through it, in elements.
constexpr int64_t kCachedElements = 1 << 17;

/// How many rows are multiplied by one panel before the next is taken.
int64_t BlockRows(int64_t rows, int64_t depth, int64_t columns, bool gathers) {
  // Weights that come from further away need more rows to hide that. Gathered rows must themselves stay near.
  const int64_t most = depth * columns <= kCachedElements ? 48
                       : gathers                          ? std::clamp<int64_t>(kCachedElements / depth, 54, 216)
                                                          : 264;
  const int64_t tile = BestPanelFunctions().tile_rows;
  return CeilDiv(EvenBlocks(rows, most), tile) * tile;
}

/// Multiplies `count` rows at `a`, which give the results from row `first` on, by `taken` panels from number `panel`
/// on. The panels are counted through all targets.
void MultiplyBlock(const float *a, int64_t first, int64_t count, int64_t panel, int64_t taken,
                   std::span<const Target> targets) {
  const PanelFunctions &functions = BestPanelFunctions();
  const int64_t width = functions.panel_width;
  const int64_t depth = targets[0].product->weights->depth();
  for (const Target &target : targets) {
    const int64_t columns = target.columns();
    const int64_t from = std::max<int64_t>(panel, 0) * width;
    const int64_t to = std::min((panel + taken) * width, columns);
    for (int64_t column = from; column < to; column += width) {
      const int64_t offset = first * columns + column;
      functions.multiply({a, depth, count, depth, target.product->weights->Panel(column),
                          std::min(width, columns - column), target.result + offset, columns,
                          target.finish.From(offset, column)});
    }
    if (from < to) target.Activate(first * columns + from, count, to - from);
    panel -= CeilDiv(columns, width);
  }
}

class ProductRunner final : public kernels::Kernel {
 public:
  ProductRunner(Call call, std::vector<PackedProduct> products)
      : Kernel(std::move(call)), products_(std::move(products)) {
    for (const PackedProduct &product : products_) product.weights->Update(this->call().splitter());
  }

 private:
  void Run() const override {
    const Call &c = call();
    if (c.Out().size() == 0) return;
    const Array input = InOrder(c, c.In(0));
    absl::InlinedVector<Target, 4> targets;
    for (size_t i = 0; i < products_.size(); ++i)
      targets.emplace_back(c, products_[i], i, c.Out(i), kernels::IntSpan());
    MultiplyAll(c, input.data<float>(), c.Out().size() / targets[0].columns(), nullptr, targets);
  }

  std::vector<PackedProduct> products_;
};

}  // namespace

PackedProduct::PackedProduct(std::shared_ptr<PackedWeights> packed, const fused::Epilogue &epilogue)
    : weights(std::move(packed)), least(epilogue.least), most(epilogue.most) {
  const RowProgram program = RowProgram::OfSupported(epilogue.activation);
  if (!program.instructions.empty()) activation = program.instructions[0].op;
}

void MultiplyAll(const Call &call, const float *input, int64_t rows, const Windows *windows,
                 std::span<const Target> targets) {
  const PanelFunctions &functions = BestPanelFunctions();
  const int64_t width = functions.panel_width;
  const int64_t depth = targets[0].product->weights->depth();
  int64_t panels = 0;
  for (const Target &target : targets) panels += CeilDiv(target.columns(), width);
  const int64_t block = BlockRows(rows, depth, panels * width, windows != nullptr);
  ThreadRooms rooms(call, windows != nullptr ? block * depth : 0);

  const int64_t cost = std::max<int64_t>(std::min(block, rows) / 8, 1) * depth * width / 2;
  // A task is a whole block if there are enough of them, and otherwise one panel for a block.
  const int64_t blocks = CeilDiv(rows, block);
  const int64_t taken = blocks >= 4 * ThreadLimit() ? panels : 1;
  TaskRuns runs(blocks * panels / taken, std::min(ThreadLimit(), blocks * panels));
  const int64_t share = cost * blocks * panels / runs.threads();
  kernels::ParallelFor(call.splitter(), runs.threads(), share, [&](int64_t thread, int64_t) {
    float *room = rooms.Take();
    int64_t gathered = -1;
    runs.Work(thread, [&](int64_t task) {
      const int64_t first = task * taken / panels * block;
      const int64_t count = std::min(block, rows - first);
      if (windows != nullptr && std::exchange(gathered, first) != first)
        functions.gather(*windows, input, first, count, room);
      const float *a = windows != nullptr ? room : input + first * depth;
      MultiplyBlock(a, first, count, task * taken % panels, taken, targets);
    });
  });
}

kernels::KernelDef ProductKernel(std::vector<PackedProduct> products) {
  return {.make = [products = std::move(products)](Call call) {
    return std::make_unique<ProductRunner>(std::move(call), products);
  }};
}

}  // namespace mindspore::runtime
