#include "runtime/cpu/code_panels.h"

#include <array>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/code_panels.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include "runtime/cpu/vector_tiles.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace mindspore::runtime::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToSigned<Floats> kCodeWords;
using Words = hn::Vec<decltype(kCodeWords)>;
constexpr int kPanelWidth = kTileVectors * kLanes;

enum class Form : uint8_t { kTable, kNibbles, kBytes };

template <Form kForm>
class Decoder {
 public:
  static constexpr int kBits = kForm == Form::kBytes ? 8 : 4;
  static constexpr int kPerWord = 32 / kBits;

  HWY_INLINE explicit Decoder(const CodePanel &codes) : codes_(codes), next_(codes.data) {
    for (size_t i = 0; i < levels_.size(); ++i) {
      levels_[i] = codes.levels != nullptr ? codes.levels[i]
                                           : static_cast<float>(i) - (kForm == Form::kTable ? codes.zero_point : 0);
    }
#if PRIMIR_AVX512
    table_ = hn::LoadU(kD, levels_.data());
#endif
  }

  /// Gives the scales of the next block.
  HWY_INLINE const float *BeginBlock() {
    const float *scales = std::exchange(next_, next_ + kPanelWidth + (codes_.has_zero_points ? kPanelWidth : 0));
#pragma GCC unroll 4
    for (int j = 0; j < kTileVectors; ++j)
      zero_points_[j] =
        codes_.has_zero_points ? hn::Load(kD, scales + kPanelWidth + j * Width()) : All(codes_.zero_point);
    return scales;
  }

  HWY_INLINE void BeginWords() {
    // The hardware alone does not fetch early enough to keep the memory busy.
    constexpr int64_t kAhead = 1024;
#pragma GCC unroll 4
    for (int j = 0; j < kTileVectors; ++j) {
      __builtin_prefetch(next_ + kAhead + j * Width());
      words_[j] = hn::BitCast(kCodeWords, hn::Load(kD, next_ + j * Width()));
    }
    next_ += kPanelWidth;
  }

  /// The next weights of a vector of columns, not yet scaled.
  HWY_INLINE V Take(int j) {
    // Not std::exchange: it is compiled for another instruction set, and would garble the vector unless inlined.
    const Words word = words_[j];
    words_[j] = hn::ShiftRight<kBits>(word);
    const Words code = hn::And(word, hn::Set(kCodeWords, (1 << kBits) - 1));
#if PRIMIR_AVX512
    // A permutation ignores the higher bits, and converts on the way.
    const V level = kForm == Form::kBytes ? hn::ConvertTo(kD, code) : V{_mm512_permutexvar_ps(word.raw, table_.raw)};
#else
    const V level = kForm == Form::kTable ? hn::GatherIndex(kD, levels_.data(), code) : hn::ConvertTo(kD, code);
#endif
    return kForm == Form::kTable ? level : hn::Sub(level, zero_points_[j]);
  }

 private:
  const CodePanel &codes_;
  const float *next_;
  std::array<float, 16> levels_;
#if PRIMIR_AVX512
  V table_;
#endif
  V zero_points_[kTileVectors];
  Words words_[kTileVectors];
};

template <Form kForm, int kRows>
void CodeTile(const CodePanel &codes, const PanelProduct &p, int64_t first) {
  Decoder<kForm> decoder(codes);
  V totals[kRows][kTileVectors];
  Clear(totals);
  const int64_t down = p.a_down;
  const float *a = p.a + first * down;
  for (int64_t block = codes.blocks; block > 0; --block) {
    const float *scales = decoder.BeginBlock();
    V sums[kRows][kTileVectors];
    Clear(sums);
    for (int64_t word = codes.words_per_block; word > 0; --word, a += decoder.kPerWord) {
      decoder.BeginWords();
#pragma GCC unroll 32
      for (int step = 0; step < decoder.kPerWord * kTileVectors; ++step) {
        const int j = step % kTileVectors;
        const V weight = decoder.Take(j);
#pragma GCC unroll 2
        for (int i = 0; i < kRows; ++i)
          sums[i][j] = hn::MulAdd(All(a[i * down + step / kTileVectors]), weight, sums[i][j]);
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < kRows * kTileVectors; ++i) {
      const int j = i % kTileVectors;
      totals[i / kTileVectors][j] =
        hn::MulAdd(sums[i / kTileVectors][j], hn::Load(kD, scales + j * Width()), totals[i / kTileVectors][j]);
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < kRows * kTileVectors; ++i) {
    const int64_t column = i % kTileVectors * Width();
    if (column >= p.columns) continue;
    V one[1][1] = {{totals[i / kTileVectors][i % kTileVectors]}};
    const Finish finish = p.finish.From(column, column);
    Store(one, false, &finish, p.result + column, 0, std::min(Width(), p.columns - column),
          (first + i / kTileVectors) * p.result_down);
  }
}

template <typename Visit>
HWY_INLINE void VisitForm(const CodePanel &codes, Visit visit) {
  if (codes.bits == 8) return visit.template operator()<Form::kBytes>();
  if (codes.levels != nullptr || (PRIMIR_AVX512 && !codes.has_zero_points))
    return visit.template operator()<Form::kTable>();
  visit.template operator()<Form::kNibbles>();
}

void MultiplyCodes(const CodePanel &codes, const PanelProduct &p) {
  VisitForm(codes, [&]<Form kForm>() {
    int64_t row = 0;
    for (; row + 2 <= p.rows; row += 2) CodeTile<kForm, 2>(codes, p, row);
    if (row < p.rows) CodeTile<kForm, 1>(codes, p, row);
  });
}

template <Form kForm>
void ExpandAs(const CodePanel &codes, int64_t vectors, float *panel) {
  Decoder<kForm> decoder(codes);
  for (int64_t block = codes.blocks; block > 0; --block) {
    const float *scales = decoder.BeginBlock();
    for (int64_t word = codes.words_per_block; word > 0; --word) {
      decoder.BeginWords();
      for (int k = 0; k < decoder.kPerWord; ++k, panel += vectors * Width()) {
#pragma GCC unroll 4
        for (int j = 0; j < kTileVectors; ++j) {
          if (j < vectors)
            hn::Store(hn::Mul(decoder.Take(j), hn::Load(kD, scales + j * Width())), kD, panel + j * Width());
        }
      }
    }
  }
}

void ExpandCodes(const CodePanel &codes, int64_t vectors, float *panel) {
  VisitForm(codes, [&]<Form kForm>() { ExpandAs<kForm>(codes, vectors, panel); });
}

}  // namespace

void FillCodePanelFunctions(CodePanelFunctions *functions) { *functions = {MultiplyCodes, ExpandCodes}; }

}  // namespace mindspore::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mindspore::runtime {

HWY_EXPORT(FillCodePanelFunctions);

const CodePanelFunctions &BestCodePanelFunctions() {
  static const CodePanelFunctions kFunctions = [] {
    CodePanelFunctions functions{};
    HWY_DYNAMIC_DISPATCH(FillCodePanelFunctions)(&functions);
    return functions;
  }();
  return kFunctions;
}

}  // namespace mindspore::runtime
#endif
