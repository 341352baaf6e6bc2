#pragma once

// Where the indices of a gather or a scatter point.

#include "runtime/cuda/map.h"

namespace mindspore::runtime::cuda {

/// The operands and the numbers of a `Map` that has a `Selection::Form`.
class Selection {
 public:
  /// `rest` follows statements that define `at`, an address or an offset, and `found`, which is false after a fault.
  /// `x2` numbers the indices, or their rows.
  static Map::Form Form(std::vector<TypeId> results, TypeId index_type, std::string_view rest);

  /// One axis of `data`, by the elements of `indices`, which broadcast to `starts`.
  static Selection Along(const Array &data, size_t axis, const Array &starts, const Array &indices, const Array &order);
  /// The axes of `data` from `first_axis` on, by the rows of `indices`. `after` axes of `starts` follow those of the
  /// rows.
  static Selection ByRows(const Array &data, size_t first_axis, const Array &starts, const Array &indices,
                          size_t after);

  void Run(const Map &map, std::initializer_list<Array> results) const;

 private:
  Selection(const Array &data, size_t first_axis, size_t depth, int64_t index_step, std::array<Array, 3> operands);

  size_t first_axis_;
  Extents sizes_;
  Extents numbers_;
  std::array<Array, 3> operands_;
};

}  // namespace mindspore::runtime::cuda
