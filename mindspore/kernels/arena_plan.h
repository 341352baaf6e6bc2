#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "utils/namespace.h"

namespace mindspore::kernels {

/// The steps from the one that writes a buffer to the last that reads it.
struct Lifetime {
  size_t first = 0;
  size_t last = 0;
};

struct ArenaPlan {
  std::vector<size_t> offsets;
  size_t bytes = 0;
};

/// Places buffers in one block so that those alive at the same time do not overlap. Which those are does not depend on
/// their sizes, so it is worked out once.
class ArenaPlanner {
 public:
  explicit ArenaPlanner(std::vector<Lifetime> lifetimes = {});

  ArenaPlan Plan(std::span<const size_t> sizes) const;
  /// The most bytes that are alive at any step, which no plan can beat.
  size_t PeakLiveBytes(std::span<const size_t> sizes) const;

 private:
  /// Puts each buffer in turn in the lowest gap among those that it conflicts with.
  ArenaPlan Place(std::span<const size_t> sizes, std::span<const uint32_t> order) const;

  std::vector<Lifetime> lifetimes_;
  size_t steps_ = 0;
  std::vector<std::vector<uint32_t>> conflicts_;
  /// Buffers that share room with no other.
  std::vector<bool> apart_;
};

}  // namespace mindspore::kernels
