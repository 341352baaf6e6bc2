#include <absl/container/flat_hash_map.h>

#include "runtime/cpu/families.h"
#include "runtime/fusion/passes.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;

/// A smaller table is not worth an open file of its own.
constexpr size_t kMinTableBytes = 4 << 20;
/// Rows are read in blocks of about this size, so that a table of short rows does not need a digest for each.
constexpr size_t kBlockBytes = 4096;

/// A table that comes into memory as its rows are first used. A digest of each block, taken at the start, tells whether
/// the file still holds the same: its times would not.
class Table {
 public:
  Table(tensor::TensorPtr weight, tensor::Tensor::Stored stored)
      : weight_(std::move(weight)),
        stored_(std::move(stored)),
        version_(weight_->version()),
        rows_(Array::Empty(kNumberTypeFloat32, {weight_->shape()[0], weight_->shape()[1]})),
        row_bytes_(weight_->shape()[1] * sizeof(float)),
        block_bytes_(std::max<size_t>(kBlockBytes / row_bytes_, 1) * row_bytes_) {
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

  /// The table, with at least the elements that these indices pick.
  Array WithRows(const Call &call) {
    if (weight_->version() != version_) return Array::FromTensor(weight_);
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

 private:
  struct Block {
    size_t digest;
    bool is_here = false;
  };

  static size_t DigestOf(std::span<const std::byte> bytes) {
    return absl::Hash<absl::string_view>()({reinterpret_cast<const char *>(bytes.data()), bytes.size()});
  }

  void Fetch(size_t number) {
    Block &block = blocks_[number];
    if (block.is_here) return;
    const std::string_view part = stored_.part.substr(number * block_bytes_, block_bytes_);
    const std::span place(rows_.bytes() + number * block_bytes_, part.size());
    stored_.whole.file->Read(part.data() - stored_.whole.view.data(), place);
    if (DigestOf(place) != block.digest) stored_.whole.file->ThrowChanged();
    block.is_here = true;
  }

  tensor::TensorPtr weight_;
  tensor::Tensor::Stored stored_;
  uint64_t version_;
  /// The system gives it memory only where it is written.
  Array rows_;
  size_t row_bytes_;
  size_t block_bytes_;
  std::vector<Block> blocks_;
};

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

void LeaveTablesInFiles(GraphView &graph) {
  if (graph.MayAssign()) return;
  absl::flat_hash_map<const tensor::Tensor *, std::shared_ptr<Table>> tables;
  for (const CNodePtr &node : graph.nodes()) {
    const tensor::TensorPtr weight = graph.Free(node, "Gather") != nullptr ? WeightOf(node->input(1)) : nullptr;
    if (weight == nullptr || weight->shape().size() != 2 || weight->Size() < kMinTableBytes || node->size() != 4)
      continue;
    tensor::Tensor::Stored stored = weight->Open();
    // Tools overwrite a model's own file in place.
    if (!stored.is_external || stored.whole.file == nullptr) continue;
    std::shared_ptr<Table> &table = tables[weight.get()];
    if (table == nullptr) table = std::make_shared<Table>(weight, std::move(stored));
    const kernels::KernelDef kernel{.make = [table, gather = kernels::Bind(*node->primitive())](Call call) {
      return std::make_unique<LookupRunner>(std::move(call), table, gather);
    }};
    graph.Replace(node, {node}, std::make_shared<FusedOp>("Lookup", kernel), {node->input(2), node->input(3)});
  }
}

}  // namespace mindspore::runtime
