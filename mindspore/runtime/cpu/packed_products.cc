#include "runtime/cpu/packed_products.h"

#include "kernels/window_geometry.h"
#include "runtime/cpu/staging.h"
#include "runtime/cpu/winograd.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;

/// What may stay in the second-level cache while other data streams through it, in elements.
constexpr int64_t kCachedElements = 1 << 17;

int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// A product with its arrays for one run.
struct Target {
  const Product *product;
  Finish finish;
  float *result;

  Target(const Call &call, const Product &made, size_t number, const Array &output, kernels::IntSpan order)
      : product(&made), result(output.data<float>()) {
    made.weights->Update(call.splitter());
    const size_t first = 1 + number * Product::kOperands;
    finish = {FloatsOf(call, first + Product::kBias),
              FloatsOf(call, first + Product::kScale),
              FloatsOf(call, first + Product::kShift),
              FloatsOf(call, first + Product::kResidual, order),
              made.least,
              made.most};
  }

  int64_t columns() const { return product->weights->columns(); }

  void Activate(int64_t offset, int64_t rows, int64_t length) const {
    if (!product->activation) return;
    const bool is_whole = length == columns();
    for (int64_t row = 0; row < (is_whole ? 1 : rows); ++row) {
      auto *start = reinterpret_cast<std::byte *>(result + offset + row * columns());
      product->activation->function({{start, start}, {1, 1}, is_whole ? rows * length : length},
                                    product->activation->parameters);
    }
  }
};

/// Cuts `rows` into blocks of about `most`, as many for each thread.
int64_t EvenBlocks(int64_t rows, int64_t most) {
  int64_t blocks = CeilDiv(rows, most);
  if (blocks > 1) blocks = std::min(CeilDiv(blocks, ThreadLimit()) * ThreadLimit(), 2 * blocks);
  return CeilDiv(rows, blocks);
}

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

/// The rows of the left matrix are those of `input`, or if there are `windows` are gathered from it.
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

/// The same for a convolution by Winograd's method, whose rows are the patches of its tiles.
void MultiplyPatches(const Call &call, const float *images, const Windows &windows, const Target &target) {
  const PanelFunctions &functions = BestPanelFunctions();
  const WinogradFunctions &winograd = BestWinogradFunctions();
  const int64_t width = functions.panel_width;
  const int64_t columns = target.columns();
  const int64_t channels = windows.channels;
  const int64_t panels = CeilDiv(columns, width);
  const int64_t tiles = call.Out().shape()[0] * TilesAlong(windows, 1) * TilesAlong(windows, 2);
  // The gap keeps the points from competing for the same lines of the cache.
  const int64_t apart = channels + kernels::kAlignment / int64_t{sizeof(float)};
  const int64_t patch = kWinogradPoints * apart;
  const int64_t sums_down = kWinogradPoints * width;
  const int64_t block = EvenBlocks(tiles, 30);
  ThreadRooms rooms(call, block * (patch + sums_down));

  kernels::ParallelFor(call.splitter(), CeilDiv(tiles, block) * panels, block * patch, [&](int64_t begin, int64_t end) {
    float *sums = rooms.Take();
    float *points = sums + block * sums_down;
    for (int64_t task = begin; task < end; ++task) {
      const int64_t first = task / panels * block;
      const int64_t count = std::min(block, tiles - first);
      const int64_t column = task % panels * width;
      const int64_t used = std::min(width, columns - column);
      const int64_t padded = CeilDiv(used, functions.vector_width) * functions.vector_width;
      for (int64_t i = 0; i < count && (task == begin || column == 0); ++i) {
        winograd.patch(windows, images, first + i, points + i * patch, apart);
      }
      const float *panel = target.product->weights->Panel(column);
      for (int64_t point = 0; point < kWinogradPoints; ++point, panel += channels * padded) {
        functions.multiply(
          {points + point * apart, patch, count, channels, panel, padded, sums + point * width, sums_down});
      }
      for (int64_t i = 0; i < count; ++i) {
        winograd.results(windows, sums + i * sums_down, width, first + i, used, columns, target.result + column,
                         target.finish.From(column, column));
      }
    }
  });
  if (!target.product->activation) return;
  kernels::ParallelFor(call.splitter(), call.Out().size() / columns, columns,
                       [&](int64_t begin, int64_t end) { target.Activate(begin * columns, end - begin, columns); });
}

class ProductRunner final : public kernels::Kernel {
 public:
  ProductRunner(Call call, std::vector<Product> products) : Kernel(std::move(call)), products_(std::move(products)) {
    for (const Product &product : products_) product.weights->Update(this->call().splitter());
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

  std::vector<Product> products_;
};

class ConvolutionRunner final : public kernels::Kernel {
 public:
  ConvolutionRunner(Call call, Product product, std::shared_ptr<const ops::BoundOp> convolution)
      : Kernel(std::move(call)), product_(std::move(product)), convolution_{std::move(convolution)} {
    product_.weights->Update(this->call().splitter());
  }

  void prepare() override {
    const Array filters(kNumberTypeFloat32, product_.weights->weight().shape());
    const kernels::WindowGeometry geometry(convolution_, call().In(0), call().Out(), &filters);
    const auto align = [](const kernels::Extents &given, Windows::Axes &axes) {
      std::ranges::copy_backward(given, axes.end());
    };
    align(geometry.image, windows_.image);
    align(geometry.windows, windows_.counts);
    align(geometry.kernel, windows_.kernel);
    align(geometry.strides, windows_.strides);
    align(geometry.dilations, windows_.dilations);
    align(geometry.pads_before, windows_.pads);
    windows_.channels = call().In(0).shape()[1];
    channels_last_ = ChannelsLast(filters.rank());
  }

 private:
  void Run() const override {
    const Call &c = call();
    if (c.Out().size() == 0) return;
    const float *images = FloatsOf(c, 0, channels_last_);
    WriteInOrder(c, channels_last_, [&](const Array &result) {
      const Target target(c, product_, 0, result, channels_last_);
      if (product_.weights->form() == PackedWeights::Form::kDepthwise) return Filter(images, result, target);
      if (product_.weights->form() == PackedWeights::Form::kWinograd)
        return MultiplyPatches(c, images, windows_, target);
      const Windows ones;
      const bool is_pointwise =
        windows_.kernel == ones.kernel && windows_.strides == ones.strides && windows_.counts == windows_.image;
      MultiplyAll(c, images, result.size() / target.columns(), is_pointwise ? nullptr : &windows_, {&target, 1});
    });
  }

  void Filter(const float *images, const Array &result, const Target &target) const {
    const int64_t length = windows_.counts[2] * windows_.channels;
    kernels::ParallelFor(call().splitter(), result.size() / length, length * product_.weights->depth() / 2,
                         [&](int64_t begin, int64_t end) {
                           for (int64_t line = begin; line < end; ++line) {
                             BestPanelFunctions().filter(windows_, images, product_.weights->Panel(0), line,
                                                         target.result, target.finish);
                             target.Activate(line * length, windows_.counts[2], windows_.channels);
                           }
                         });
  }

  Product product_;
  Call convolution_;
  Windows windows_;
  kernels::Extents channels_last_;
};

}  // namespace

kernels::KernelDef ProductKernel(std::vector<Product> products) {
  return {.make = [products = std::move(products)](Call call) {
    return std::make_unique<ProductRunner>(std::move(call), products);
  }};
}

kernels::KernelDef ConvolutionKernel(Product product, std::shared_ptr<const ops::BoundOp> convolution) {
  return {.make = [product = std::move(product), convolution = std::move(convolution)](
                    Call call) { return std::make_unique<ConvolutionRunner>(std::move(call), product, convolution); },
          .layout = kernels::Layout::kChannelsLast};
}

}  // namespace mindspore::runtime
