#include "kernels/move.h"

#include <bit>
#include <cstring>

#include "kernels/loop_nest.h"

namespace mindspore::kernels {
namespace {

/// Rows of elements in two arrays. Steps are in bytes.
struct Plane {
  struct Side {
    std::byte *start;
    int64_t step;
    int64_t down;
  };

  Side to;
  Side from;
  int64_t rows;
  int64_t length;
};

/// Copies pieces of `kBytes`, of which the last may overlap the one before.
template <int64_t kBytes>
void MoveShortRows(const Plane &plane, int64_t bytes) {
  const auto [to, from, rows, length] = plane;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i + kBytes < bytes; i += kBytes)
      std::memmove(to.start + row * to.down + i, from.start + row * from.down + i, kBytes);
    std::memmove(to.start + row * to.down + bytes - kBytes, from.start + row * from.down + bytes - kBytes, kBytes);
  }
}

/// Turns squares of 4 by 4 words in registers. `from` is contiguous down its rows, and `to` along them.
void MoveTurnedWords(const Plane &plane) {
  using Words = uint32_t __attribute__((vector_size(16)));
  constexpr int64_t kSide = 4;
  // A cache line of each column at a time.
  constexpr int64_t kBand = 16;
  const auto [to, from, rows, length] = plane;
  for (int64_t band = 0; band < rows; band += kBand) {
    for (int64_t next = 0; next < length; next += kSide) {
      const int64_t column = std::min(next, length - kSide);
      for (int64_t i = band; i < std::min(band + kBand, rows); i += kSide) {
        const int64_t row = std::min(i, rows - kSide);
        const auto load = [&, from = from](int64_t k) {
          Words words;
          std::memcpy(&words, from.start + row * from.down + (column + k) * from.step, sizeof(words));
          return words;
        };
        const auto store = [&, to = to](int64_t k, Words words) {
          std::memcpy(to.start + (row + k) * to.down + column * to.step, &words, sizeof(words));
        };
        const auto low = [](Words a, Words b) { return __builtin_shufflevector(a, b, 0, 4, 1, 5); };
        const auto high = [](Words a, Words b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); };
        const Words a = load(0), b = load(1), c = load(2), d = load(3);
        store(0, low(low(a, c), low(b, d)));
        store(1, high(low(a, c), low(b, d)));
        store(2, low(high(a, c), high(b, d)));
        store(3, high(high(a, c), high(b, d)));
      }
    }
  }
}

template <int64_t kItem>
void MovePlane(const Plane &plane) {
  constexpr int64_t kShortRow = 128;
  constexpr int64_t kPiece = 16;
  const auto [to, from, rows, length] = plane;
  const int64_t bytes = length * kItem;
  if (to.step == kItem && from.step == kItem && bytes >= kPiece) {
    if (bytes <= kShortRow) return MoveShortRows<kPiece>(plane, bytes);
    for (int64_t row = 0; row < rows; ++row)
      std::memmove(to.start + row * to.down, from.start + row * from.down, bytes);
  } else if (kItem == 4 && to.step == kItem && from.down == kItem && from.step != 0 && std::min(rows, length) >= 4) {
    MoveTurnedWords(plane);
  } else if (to.step == kItem && from.step == 0) {
    for (int64_t row = 0; row < rows; ++row) {
      std::array<std::byte, 2 * kPiece> repeated{};
      for (int64_t i = 0; i < 2 * kPiece; i += kItem) std::memcpy(&repeated[i], from.start + row * from.down, kItem);
      int64_t i = 0;
      for (; i + 2 * kPiece <= bytes; i += 2 * kPiece)
        std::memcpy(to.start + row * to.down + i, repeated.data(), 2 * kPiece);
      for (; i < bytes; i += kItem) std::memcpy(to.start + row * to.down + i, repeated.data(), kItem);
    }
  } else {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < length; ++i)
        std::memcpy(to.start + row * to.down + i * to.step, from.start + row * from.down + i * from.step, kItem);
    }
  }
}

}  // namespace

void MoveElements(const Array &from, const Array &to, Splitter splitter) {
  constexpr std::array kMoves = {MovePlane<1>, MovePlane<2>, MovePlane<4>, MovePlane<8>, MovePlane<16>};
  constexpr size_t kTooSmallToShare = 1 << 16;
  if (to.size() == 0) return;
  // A loop or a decoder that appends finds the earlier parts in their place.
  bool is_in_place = from.bytes() == to.bytes() && from.shape() == to.shape();
  for (size_t i = 0; is_in_place && i < to.rank(); ++i)
    is_in_place = to.shape()[i] == 1 || to.strides()[i] == from.strides()[i];
  if (is_in_place) return;
  if (from.size() == to.size() && from.is_contiguous() && to.is_contiguous() &&
      (splitter == nullptr || to.byte_size() <= kTooSmallToShare)) {
    return void(std::memmove(to.bytes(), from.bytes(), to.byte_size()));
  }
  Loops loops = MergedLoops(std::array{&to, &from}, 0);
  if (loops.size() == 1) loops.push_back({1, {0, 0}});
  // The plane holds the contiguous axis of either array, so that whole cache lines are used.
  const auto along_source = std::ranges::find(loops, 1, [](const MergedLoop &loop) { return loop.steps[1]; });
  if (along_source != loops.begin() && along_source != loops.end()) std::iter_swap(along_source, loops.begin() + 1);
  const int64_t item = to.item_size();
  const auto move = kMoves.at(std::countr_zero(static_cast<uint64_t>(item)));
  const int64_t length = loops[0].count;
  ParallelFor(splitter, to.size(), 1, [&](int64_t begin, int64_t end) {
    while (begin < end) {
      Plane plane{{to.bytes(), loops[0].steps[0] * item, loops[1].steps[0] * item},
                  {from.bytes(), loops[0].steps[1] * item, loops[1].steps[1] * item},
                  1,
                  std::min(length - begin % length, end - begin)};
      for (int64_t left = begin, loop = 0; left != 0; left /= loops[loop++].count) {
        plane.to.start += left % loops[loop].count * loops[loop].steps[0] * item;
        plane.from.start += left % loops[loop].count * loops[loop].steps[1] * item;
      }
      if (plane.length == length)
        plane.rows = std::min(loops[1].count - begin / length % loops[1].count, (end - begin) / length);
      move(plane);
      begin += plane.rows * plane.length;
    }
  });
}

}  // namespace mindspore::kernels
