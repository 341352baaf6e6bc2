#pragma once

// How values of the forward pass reach the backward pass of a branch or a loop.

#include "compiler/gradients/sweep.h"

namespace mindspore::compiler {

/// A tensor type of which only the dtype and the rank are known.
abstract::AbstractTensorPtr AnySizes(TypeId dtype, size_t rank);

/// `elements` with the sizes that the list `sizes` holds. Each size in `type` that is a number, or a size of one of
/// `known`, is taken from there instead, so that inference knows it again.
AnfNodePtr Restored(Emitter &out, const AnfNodePtr &elements, const AnfNodePtr &sizes,
                    const abstract::AbstractTensor &type, std::span<const Record> known);

/// Appends the records of one trip to new inputs of a loop's body, and gives the longer tapes. There is a flat tape for
/// each record, and last an index with a row for each trip: where each record starts, and its sizes.
std::vector<Record> AppendToTapes(Emitter &body, std::span<const Record> records);

/// Reads one trip's records back, in the order in which they were appended.
class TapeReader {
 public:
  /// The trip's row of the index starts at `row`.
  TapeReader(Emitter &body, AnfNodePtrList tapes, AnfNodePtr row)
      : body_(body), tapes_(std::move(tapes)), row_(std::move(row)) {}

  AnfNodePtr Next(const abstract::AbstractTensor &type, std::span<const Record> known);
  /// The length of a row, once every record has been read.
  int64_t width() const { return width_; }

 private:
  AnfNodePtr Entries(int64_t count);

  Emitter &body_;
  AnfNodePtrList tapes_;
  AnfNodePtr row_;
  size_t next_ = 0;
  int64_t width_ = 0;
};

}  // namespace mindspore::compiler
