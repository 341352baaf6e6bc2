#pragma once

// The inner loops of products with weights of 4 or 8 bits, which are expanded in registers.

#include "runtime/cpu/panels.h"

namespace mindspore::runtime {

/// A whole panel of columns, block after block. A block is a row of scales, perhaps a row of zero points, and rows of
/// words. A word holds the next codes of its column, the lowest first.
struct CodePanel {
  const float *data;
  int64_t blocks;
  int64_t words_per_block;
  int64_t bits;
  bool has_zero_points;
  /// For all blocks, unless each has its own.
  float zero_point;
  /// What the 16 codes stand for, or null if a code is its own level. There is then no zero point.
  const float *levels;
};

struct CodePanelFunctions {
  /// For few rows. They hold whole blocks, and `product.panel` is not used.
  void (*multiply)(const CodePanel &codes, const PanelProduct &product);
  /// Writes a panel of floats, of so many vectors in each row.
  void (*expand)(const CodePanel &codes, int64_t vectors, float *panel);
};

const CodePanelFunctions &BestCodePanelFunctions();

}  // namespace mindspore::runtime
