#pragma once

#include "runtime/cpu/row_program.h"

namespace mindspore::runtime {

/// The parts of an epilogue that are the same in every run.
class Finisher {
 public:
  explicit Finisher(const fused::Epilogue &epilogue);

  bool activates() const { return !activation_.instructions.empty(); }
  /// In place, on rows that are `down` apart.
  void Activate(float *start, int64_t rows, int64_t length, int64_t down) const;

  float least;
  float most;

 private:
  RowProgram activation_;
  std::vector<kernels::Array> constants_;
};

}  // namespace mindspore::runtime
