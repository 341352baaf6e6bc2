#include "runtime/cpu/packed_products.h"

#include "runtime/cpu/product_target.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;

/// For more rows, a panel of codes is better expanded once than for every two.
constexpr int64_t kMaxRowsForCodes = 6;

PackedOnce &WeightsOf(const PackedProduct &product) {
  return product.codes != nullptr ? static_cast<PackedOnce &>(*product.codes) : *product.weights;
}

class ProductRunner final : public kernels::Kernel {
 public:
  ProductRunner(Call call, std::vector<PackedProduct> products)
      : Kernel(std::move(call)), products_(std::move(products)) {
    for (const PackedProduct &product : products_) {
      WeightsOf(product).Update(this->call().splitter());
      if (product.codes != nullptr) coded_depth_ = std::max(coded_depth_, product.codes->padded_depth());
    }
  }

 private:
  void Run() const override {
    const Call &c = call();
    if (c.Out().size() == 0) return;
    const int64_t width = BestPanelFunctions().panel_width;
    absl::InlinedVector<Target, 4> targets;
    int64_t panels = 0;
    for (size_t i = 0; const PackedProduct &product : products_) {
      WeightsOf(product).Update(c.splitter());
      const int64_t columns = product.codes != nullptr ? product.codes->columns() : product.weights->columns();
      targets.emplace_back(c, product.finisher, columns, i, c.Out(i), kernels::IntSpan());
      panels += CeilDiv(columns, width);
      ++i;
    }
    const int64_t depth = c.In(0).shape().back();
    const Sharing sharing(c.In(0).size() / depth, panels, depth, coded_depth_ != 0);
    const bool expands = sharing.rows > kMaxRowsForCodes;
    const int64_t down = expands ? depth : std::max(depth, coded_depth_);
    const float *input = Rows(sharing.rows, depth, down);
    ThreadRooms rooms(c, expands ? coded_depth_ * width : 0);
    sharing.Run(c, [&] {
      return [&, room = expands ? rooms.Take() : nullptr](Share share) {
        for (size_t i = 0; const Target &target : targets) {
          target.ForEachPanel(share, [&](int64_t column, int64_t used) {
            const int64_t offset = share.first * target.columns + column;
            Multiply(products_[i], column, room,
                     {input + share.first * down, down, share.count, depth, nullptr, used, target.result + offset,
                      target.columns, target.finish.From(offset, column)});
          });
          share.panel -= CeilDiv(target.columns, width);
          ++i;
        }
      };
    });
  }

  /// The input, with zeros after each row until they are `down` apart.
  const float *Rows(int64_t rows, int64_t depth, int64_t down) const {
    const float *given = FloatsOf(call(), 0);
    if (down == depth) return given;
    const std::span<float> padded = call().Scratch<float>(rows * down);
    std::ranges::fill(padded, 0);
    CopyMatrix(rows, depth, {given, depth, 1}, 1, padded.data(), down);
    return padded.data();
  }

  /// Codes are expanded into `room`, if there is one.
  static void Multiply(const PackedProduct &product, int64_t column, float *room, PanelProduct work) {
    if (product.codes != nullptr && room == nullptr)
      return BestCodePanelFunctions().multiply(product.codes->Panel(column), work);
    if (product.codes != nullptr) {
      BestCodePanelFunctions().expand(product.codes->Panel(column),
                                      CeilDiv(work.columns, BestPanelFunctions().vector_width), room);
    }
    work.panel = product.codes != nullptr ? room : product.weights->Panel(column);
    BestPanelFunctions().multiply(work);
  }

  std::vector<PackedProduct> products_;
  /// The most that the codes of a product are padded to, or 0.
  int64_t coded_depth_ = 0;
};

}  // namespace

kernels::KernelDef ProductKernel(std::vector<PackedProduct> products) {
  return {.make = [products = std::move(products)](Call call) {
    return std::make_unique<ProductRunner>(std::move(call), products);
  }};
}

}  // namespace mindspore::runtime
