#include "formats/onnx/simplify/samples.h"

#include <algorithm>
#include <array>

namespace mindspore::onnx {
namespace {

class SampleSearch {
 public:
  SampleSearch(const compiler::Report &report, const std::vector<std::string> &symbols, int64_t least)
      : report_(report), symbols_(symbols), least_(least) {}

  /// A wrong choice for an early symbol costs all tries for the later ones, so at first those are few.
  bool Run() {
    return std::ranges::any_of(std::array<int64_t, 2>{16, 1 << 14}, [this](int64_t furthest) {
      furthest_ = furthest;
      budget_ = kBudget;
      return Bind(0);
    });
  }

  const symbolic::Bindings &sizes() const { return sizes_; }

 private:
  static constexpr int kBudget = 1 << 17;

  /// Binds the symbols from this one on. Beyond the first sample they start apart, so that a mix-up of two shows.
  bool Bind(size_t next) {
    if (next == symbols_.size()) return true;
    const int64_t first = least_ + (least_ > 1 ? static_cast<int64_t>(next % 4) : 0);
    for (int64_t step = 0; step < furthest_ && budget_-- > 0; ++step) {
      // A symbol that has an upper bound needs the smaller sizes.
      for (const int64_t size : {first + step, first - 1 - step}) {
        if (size < 1) continue;
        sizes_[symbols_[next]] = size;
        if (MayHold() && Bind(next + 1)) return true;
      }
    }
    sizes_.erase(symbols_[next]);
    return false;
  }

  bool MayHold() const {
    return std::ranges::all_of(report_.requirements, [this](const compiler::Requirement &needed) {
      return needed.condition.Evaluate(sizes_).value_or(true);
    });
  }

  const compiler::Report &report_;
  const std::vector<std::string> &symbols_;
  int64_t least_;
  int64_t furthest_ = 0;
  int budget_ = 0;
  symbolic::Bindings sizes_;
};

}  // namespace

std::vector<std::vector<ShapeVector>> SampleShapes(const compiler::Report &report) {
  std::vector<DimSpan> inputs;
  std::vector<std::string> symbols;
  for (const compiler::NamedType &input : report.inputs) {
    const auto *type = input.type->as<abstract::AbstractTensor>();
    if (type == nullptr || !type->has_rank()) return {};
    inputs.push_back(type->dims());
    for (const Dim size : type->dims()) {
      for (const Dim symbol : size.Symbols()) {
        if (std::ranges::count(symbols, symbol.ToString()) == 0) symbols.push_back(symbol.ToString());
      }
    }
  }
  std::vector<std::vector<ShapeVector>> samples;
  for (const int64_t least : {1, 2, 5}) {
    SampleSearch search(report, symbols, least);
    if (!search.Run()) continue;
    std::vector<ShapeVector> shapes;
    for (const DimSpan dims : inputs) {
      ShapeVector &shape = shapes.emplace_back();
      for (const Dim size : dims) shape.push_back(std::max<int64_t>(size.Evaluate(search.sizes()).value_or(0), 0));
    }
    if (std::ranges::count(samples, shapes) == 0) samples.push_back(std::move(shapes));
  }
  return samples;
}

}  // namespace mindspore::onnx
