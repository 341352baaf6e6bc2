#pragma once

#include <mutex>
#include <vector>

#include "kernels/registry.h"

namespace mindspore::runtime {

/// A table that comes into memory as its rows are first used. A digest of each block, taken at the start, tells whether
/// the file still holds the same: its times would not.
class Table {
 public:
  Table(tensor::TensorPtr weight, tensor::Tensor::Stored stored);

  /// The table, with at least the elements that these indices pick.
  kernels::Array WithRows(const kernels::Call &call);

 private:
  struct Block {
    size_t digest;
    bool is_here = false;
  };

  void Fetch(size_t number);

  tensor::TensorPtr weight_;
  tensor::Tensor::Stored stored_;
  uint64_t version_;
  /// The system gives it memory only where it is written.
  kernels::Array rows_;
  size_t row_bytes_;
  size_t block_bytes_;
  std::vector<Block> blocks_;
  std::mutex fetching_;
};

kernels::KernelDef LookupKernel(std::shared_ptr<Table> table, std::shared_ptr<const ops::BoundOp> gather);

}  // namespace mindspore::runtime
