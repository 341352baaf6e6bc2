#include "runtime/cpu/tables.h"

#include <absl/hash/hash.h>

#include "runtime/cpu/families.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;

/// Rows are read in blocks of about this size, so that a table of short rows does not need a digest for each.
constexpr size_t kTableBlockBytes = 4096;

size_t DigestOf(std::span<const std::byte> bytes) {
  return absl::Hash<absl::string_view>()({reinterpret_cast<const char *>(bytes.data()), bytes.size()});
}

class LookupRunner final : public kernels::Kernel {
 public:
  LookupRunner(Call call, std::shared_ptr<Table> table, std::shared_ptr<const ops::BoundOp> gather)
      : Kernel(std::move(call)), table_(std::move(table)), gather_(std::move(gather)) {}

 private:
  void Run() const override {
    const Call &c = call();
    if (c.Out().size() == 0) return;
    const Array rows = table_->WithRows(c);
    PortableKernel({gather_, {&rows, &c.In(0), &c.In(1)}, c.outputs, {}, c.environment})->execute();
  }

  std::shared_ptr<Table> table_;
  std::shared_ptr<const ops::BoundOp> gather_;
};

}  // namespace

Table::Table(tensor::TensorPtr weight, tensor::Tensor::Stored stored)
    : weight_(std::move(weight)),
      stored_(std::move(stored)),
      version_(weight_->version()),
      rows_(Array::Empty(kNumberTypeFloat32, {weight_->shape()[0], weight_->shape()[1]})),
      row_bytes_(weight_->shape()[1] * sizeof(float)),
      block_bytes_(std::max<size_t>(kTableBlockBytes / row_bytes_, 1) * row_bytes_) {
  const size_t piece_bytes = std::max<size_t>((256 << 10) / block_bytes_, 1) * block_bytes_;
  std::vector<std::byte> piece(piece_bytes);
  for (size_t start = 0; start < stored_.part.size(); start += piece_bytes) {
    const std::string_view part = stored_.part.substr(start, piece_bytes);
    stored_.whole.CopyOut(part, piece);
    for (size_t at = 0; at < part.size(); at += block_bytes_) {
      blocks_.push_back({DigestOf(std::span(piece).subspan(at, std::min(block_bytes_, part.size() - at)))});
    }
  }
}

Array Table::WithRows(const Call &call) {
  if (weight_->version() != version_) return Array::FromTensor(weight_);
  const std::lock_guard lock(fetching_);
  const int64_t count = rows_.shape()[0];
  if (kernels::AxisIndex(call.Ints(1)[0], 2) != 0) {
    for (size_t block = 0; block < blocks_.size(); ++block) Fetch(block);
    return rows_;
  }
  for (const int64_t index : call.Ints(0)) {
    if (-count <= index && index < count) Fetch(kernels::AxisIndex(index, count) * row_bytes_ / block_bytes_);
  }
  return rows_;
}

void Table::Fetch(size_t number) {
  Block &block = blocks_[number];
  if (block.is_here) return;
  const std::string_view part = stored_.part.substr(number * block_bytes_, block_bytes_);
  const std::span place(rows_.bytes() + number * block_bytes_, part.size());
  stored_.whole.file->Read(part.data() - stored_.whole.view.data(), place);
  if (DigestOf(place) != block.digest) stored_.whole.file->ThrowChanged();
  block.is_here = true;
}

kernels::KernelDef LookupKernel(std::shared_ptr<Table> table, std::shared_ptr<const ops::BoundOp> gather) {
  return {.make = [table = std::move(table), gather = std::move(gather)](Call call) {
    return std::make_unique<LookupRunner>(std::move(call), table, gather);
  }};
}

}  // namespace mindspore::runtime
