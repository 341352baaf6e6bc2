// Kernels for quantised and packed data.

#include "kernels/copy.h"
#include "kernels/eager.h"
#include "kernels/gguf_blocks.h"
#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"
#include "kernels/small_types.h"
#include "ops/backward.h"
#include "ops/packing.h"

namespace mindspore::kernels {
namespace {

/// The codes and the words of `onnx.Pack` and `onnx.Unpack`. Each lane of words is one stream of bits.
template <typename Word>
class PackedLanes {
 public:
  PackedLanes(const Call &call, const Array &codes, const Array &words)
      : groups_(ops::CodeGroups::Of(call.op())),
        axis_(AxisIndex(call.Attr<int64_t>("axis"), codes.rank())),
        code_lanes_(codes.shape(), axis_),
        word_lanes_(words.shape(), axis_),
        codes_(codes.data<uint8_t>()),
        words_(words.data<Word>()) {}

  void Pack() const {
    std::fill_n(words_, word_lanes_.count() * word_lanes_.length, 0);
    ForEachGroup([&](int64_t lane, int64_t first, int64_t end) {
      uint64_t number = 0;
      for (int64_t i = end; i-- > first;) {
        const uint8_t code = codes_[code_lanes_.At(lane, i)];
        if (code >= groups_.radix) throw ValueError(fmt::format("the code {} is not below {}", code, groups_.radix));
        number = number * groups_.radix + code;
      }
      ForEachWord(lane, first, [&](Word &word, int64_t done, int64_t shift) { word |= number >> done << shift; });
    });
  }

  void Unpack() const {
    ForEachGroup([&](int64_t lane, int64_t first, int64_t end) {
      uint64_t number = 0;
      ForEachWord(lane, first, [&](uint64_t word, int64_t done, int64_t shift) { number |= word >> shift << done; });
      number &= (uint64_t{1} << groups_.width) - 1;
      if (std::cmp_greater_equal(number, groups_.combinations)) {
        throw ValueError(
          fmt::format("{} has more than {} digits in base {}", number, groups_.group_size, groups_.radix));
      }
      for (int64_t i = first; i < end; ++i, number /= groups_.radix) {
        codes_[code_lanes_.At(lane, i)] = number % groups_.radix;
      }
    });
  }

 private:
  /// Calls `visit(lane, first, end)` with the positions of each group's codes.
  template <typename Visit>
  void ForEachGroup(Visit visit) const {
    for (int64_t lane = 0; lane < code_lanes_.count(); ++lane) {
      for (int64_t first = 0; first < code_lanes_.length; first += groups_.group_size) {
        visit(lane, first, std::min(first + groups_.group_size, code_lanes_.length));
      }
    }
  }

  /// Calls `visit(word, done, shift)` for each word that holds part of a group, whose bit `done` is its bit `shift`.
  template <typename Visit>
  void ForEachWord(int64_t lane, int64_t first_code, Visit visit) const {
    constexpr int64_t kBits = 8 * sizeof(Word);
    const int64_t start = first_code / groups_.group_size * groups_.width;
    for (int64_t at = start; at < start + groups_.width; at += kBits - at % kBits) {
      visit(words_[word_lanes_.At(lane, at / kBits)], at - start, at % kBits);
    }
  }

  ops::CodeGroups groups_;
  size_t axis_;
  Lanes code_lanes_;
  Lanes word_lanes_;
  uint8_t *codes_;
  Word *words_;
};

void Pack(const Call &call) {
  VisitAmong<uint8_t, uint32_t>(call.Out().dtype(),
                                [&]<typename Word> { PackedLanes<Word>(call, call.In(0), call.Out()).Pack(); });
}

void Unpack(const Call &call) {
  VisitAmong<uint8_t, uint32_t>(call.In(0).dtype(),
                                [&]<typename Word> { PackedLanes<Word>(call, call.Out(), call.In(0)).Unpack(); });
}

void DequantizePacked(const Call &call) {
  const ops::BlockFormat &format = ops::BlockFormat::Named(call.op().StringAttr("format"));
  const BlockDecoder decode = DecoderOf(format.name);
  const bool direct = call.Out().dtype() == kNumberTypeFloat32;
  const Array values = direct ? call.Out() : call.environment->Scratch(kNumberTypeFloat32, call.Out().shape());
  ParallelFor(call.splitter(), values.size() / format.elements, format.elements, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      decode(call.In(0).data<uint8_t>() + i * format.bytes, values.data<float>() + i * format.elements);
    }
  });
  if (!direct) Copy(values, call.Out(), call.splitter());
}

std::unique_ptr<Kernel> MakeDequantizePacked(Call call) {
  if (const std::string_view format = call.op().StringAttr("format"); DecoderOf(format) == nullptr) {
    throw TypeError(fmt::format("there is no kernel for the format {}, since primir lacks its codebook", format));
  }
  return DenseKernel(DequantizePacked)(std::move(call));
}

/// For the tests of what kind of number an element is.
void Classify(const Call &call) {
  const Array wide = call.environment->Scratch(kNumberTypeFloat32, call.In(0).shape());
  Copy(call.In(0), wide, call.splitter());
  Copy(Evaluate(call.op().def().name, {wide}, ops::AttrsOf(call.op()))[0], call.Out(), call.splitter());
}

}  // namespace

KernelDefs QuantizeKernels() {
  constexpr TypeSet kWords = {kNumberTypeUInt8, kNumberTypeUInt32};
  return {
    IF_KEPT(Portable, "onnx.Pack", kWords, DenseKernel(Pack)),
    IF_KEPT(Portable, "onnx.Unpack", kWords, DenseKernel(Unpack)),
    IF_KEPT(Portable, "onnx.DequantizePacked", kWords, MakeDequantizePacked),
    IF_KEPT(Portable, "IsNan", kFloat8Types, StridedKernel(Classify)),
    IF_KEPT(Portable, "IsInf", kFloat8Types, StridedKernel(Classify)),
  };
}

}  // namespace mindspore::kernels
