#include "runtime/cpu/row_program.h"

#include "runtime/cpu/device.h"
#include "runtime/cpu/fused_kernels.h"
#include "runtime/cpu/vector_codes.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;

/// Visits the output in its order in memory, in rows that are as long as the strides of all the arrays allow.
class ChainRunner final : public kernels::Kernel {
 public:
  ChainRunner(Call call, RowProgram program) : Kernel(std::move(call)), program_(std::move(program)) {
    arrays_.assign(this->call().inputs.begin(), this->call().inputs.end());
    arrays_.push_back(&this->call().Out());
  }

  void prepare() override {
    loops_ = kernels::MergedLoops(arrays_, arrays_.size() - 1);
    if (loops_.size() == 1) loops_.push_back({1, decltype(loops_[0].steps)(arrays_.size(), 0)});
    repeated_.clear();
    bool can_join = loops_[1].count > 1 && loops_[0].count != 0 && 2 * loops_[0].count <= kJoinedLength;
    for (size_t i = 0; i < arrays_.size(); ++i) {
      if (loops_[1].steps[i] == loops_[0].count * loops_[0].steps[i]) continue;
      repeated_.push_back(i);
      can_join =
        can_join && loops_[1].steps[i] == 0 && loops_[0].steps[i] == 1 && arrays_[i]->item_size() <= kMaxRepeatedItem;
    }
    joined_rows_ =
      can_join && repeated_.size() <= kMaxRepeated ? std::min(kJoinedLength / loops_[0].count, loops_[1].count) : 1;
  }

 private:
  // Short rows are joined if the leaves that do not run on are the same for each, as a vector over the channels is.
  static constexpr int64_t kJoinedLength = 1024;
  static constexpr int64_t kMaxRepeatedItem = 4;
  static constexpr size_t kMaxRepeated = 6;
  using Copies = std::array<std::array<std::byte, kJoinedLength * kMaxRepeatedItem>, kMaxRepeated>;

  void Run() const override {
    if (call().Out().size() == 0) return;
    kernels::ParallelFor(call().splitter(), call().Out().size(), std::ssize(program_.instructions),
                         [this](int64_t begin, int64_t end) { RunRange(begin, end); });
  }

  void RunRange(int64_t begin, int64_t end) const {
    const int64_t length = loops_[0].count;
    Strips strips(arrays_.size());
    while (begin < end) {
      for (size_t i = 0; i < arrays_.size(); ++i) {
        strips[i] = {arrays_[i]->bytes(), loops_[0].steps[i], arrays_[i]->item_size()};
      }
      for (int64_t left = begin, loop = 0; left != 0; left /= loops_[loop++].count) {
        const int64_t index = left % loops_[loop].count;
        for (size_t i = 0; i < arrays_.size(); ++i)
          strips[i].start += index * loops_[loop].steps[i] * strips[i].item_size;
      }
      if (const int64_t part = std::min(length - begin % length, end - begin); part < length) {
        program_.Run(strips, strips.back(), part);
        begin += part;
        continue;
      }
      const int64_t rows = std::min(loops_[1].count - begin / length % loops_[1].count, (end - begin) / length);
      RunRows(strips, rows);
      begin += rows * length;
    }
  }

  void RunRows(Strips &strips, int64_t rows) const {
    const int64_t length = loops_[0].count;
    // The copies must be used a few times to pay.
    const int64_t joined = std::clamp<int64_t>(rows / 4, 1, joined_rows_);
    alignas(kernels::kAlignment) Copies copies;
    for (size_t i = 0; joined > 1 && i < repeated_.size(); ++i) {
      Strip &strip = strips[repeated_[i]];
      for (int64_t row = 0; row < joined; ++row)
        std::copy_n(strip.start, length * strip.item_size, &copies[i][row * length * strip.item_size]);
      strip.start = copies[i].data();
    }
    for (int64_t row = 0; row < rows; row += joined) {
      program_.Run(strips, strips.back(), std::min(joined, rows - row) * length);
      for (size_t i = 0; i < strips.size(); ++i) strips[i].start += joined * loops_[1].steps[i] * strips[i].item_size;
    }
  }

  RowProgram program_;
  /// The leaves, and then the output.
  std::vector<const Array *> arrays_;
  kernels::Loops loops_;
  std::vector<size_t> repeated_;
  int64_t joined_rows_ = 1;
};

std::optional<kernels::RowOp> RowOpOf(const fused::Chain::Instruction &instruction) {
  const auto &[op, dtype, operands] = instruction;
  const size_t bits = DTypeBits(dtype);
  if (operands.size() >= kernels::Row::kMaxArrays || bits < 8 || bits > 8 * RowProgram::kMaxItemSize)
    return std::nullopt;
  if (op->def().name == "onnx.QuantizeLinear")
    return {{BestCodeRows().quantize[dtype == kNumberTypeInt8][operands.size() > 2], {}}};
  if (op->def().name == "onnx.DequantizeLinear")
    return {{BestCodeRows().dequantize[operands[0].dtype == kNumberTypeInt8][operands.size() > 2], {}}};
  std::array<Array, kernels::Row::kMaxArrays> arrays;
  arrays[0] = Array(dtype);
  Call call{.bound_op = op, .outputs = {arrays.data()}};
  for (size_t i = 0; i < operands.size(); ++i) {
    if (DTypeBits(operands[i].dtype) < 8) return std::nullopt;
    call.inputs.push_back(&(arrays.at(1 + i) = Array(operands[i].dtype)));
  }
  const kernels::KernelDef *def = kernels::FindKernel(op->def().name, kCpu, call.KernelDType());
  return def != nullptr && def->elementwise ? kernels::RowOpOf(*def->make(std::move(call))) : std::nullopt;
}

}  // namespace

std::optional<RowProgram> RowProgram::Of(const fused::Chain &chain) {
  RowProgram program;
  for (const fused::Chain::Instruction &instruction : chain.instructions) {
    const std::optional<kernels::RowOp> op = RowOpOf(instruction);
    if (!op) return std::nullopt;
    program.instructions.push_back({*op, instruction.operands});
  }
  // The fewer rooms, the more surely they stay in the first-level cache.
  std::array<size_t, fused::Chain::kMaxInstructions> free_from{};
  for (size_t i = 0; i < program.instructions.size(); ++i) {
    size_t &room = program.instructions[i].room;
    while (free_from[room] > i) ++room;
    for (size_t later = i; later < program.instructions.size(); ++later) {
      const auto reads_it = [i](const fused::Chain::Operand &operand) {
        return operand.is_result && operand.index == i;
      };
      if (std::ranges::any_of(program.instructions[later].operands, reads_it)) free_from[room] = later + 1;
    }
  }
  return program;
}

RowProgram RowProgram::OfSupported(const fused::Chain &chain) {
  std::optional<RowProgram> program = Of(chain);
  if (!program) throw UsageError("a kernel was registered while the graph was being compiled");
  return std::move(*program);
}

void RowProgram::Run(std::span<const Strip> leaves, Strip output, int64_t length) const {
  constexpr int64_t kBlock = 1024;
  alignas(kernels::kAlignment) std::array<std::array<std::byte, kBlock * kMaxItemSize>, fused::Chain::kMaxInstructions>
    results;
  for (int64_t done = 0; done < length; done += kBlock) {
    kernels::Row row{.length = std::min(kBlock, length - done)};
    const auto point = [&](size_t array, const Strip &strip) {
      row.start[array] = strip.start + done * strip.step * strip.item_size;
      row.step[array] = strip.step;
    };
    const auto result = [&](size_t i) { return Strip{results[instructions[i].room].data(), 1, 0}; };
    for (size_t i = 0; i < instructions.size(); ++i) {
      const auto &[op, operands, room] = instructions[i];
      point(0, i + 1 == instructions.size() ? output : result(i));
      for (size_t j = 0; j < operands.size(); ++j) {
        point(1 + j, operands[j].is_result ? result(operands[j].index) : leaves[operands[j].index]);
      }
      op.function(row, op.parameters);
    }
  }
}

kernels::KernelDef ChainKernel(const fused::Chain &chain) {
  return {.make = [program = RowProgram::OfSupported(chain)](
                    Call call) { return std::make_unique<ChainRunner>(std::move(call), program); },
          .layout = kernels::Layout::kLikeInput,
          .elementwise = true};
}

}  // namespace mindspore::runtime
