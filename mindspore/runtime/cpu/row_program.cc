#include "runtime/cpu/row_program.h"

#include "runtime/cpu/device.h"
#include "runtime/cpu/fused_kernels.h"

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

  void prepare() override { loops_ = kernels::MergedLoops(arrays_, arrays_.size() - 1); }

 private:
  void Run() const override {
    if (call().Out().size() == 0) return;
    kernels::ParallelFor(call().splitter(), call().Out().size(), std::ssize(program_.instructions),
                         [this](int64_t begin, int64_t end) { RunRange(begin, end); });
  }

  void RunRange(int64_t begin, int64_t end) const {
    Strips strips(arrays_.size());
    for (int64_t length = 0; begin < end; begin += length) {
      length = std::min(loops_[0].count - begin % loops_[0].count, end - begin);
      for (size_t i = 0; i < arrays_.size(); ++i) {
        strips[i] = {arrays_[i]->bytes(), loops_[0].steps[i], arrays_[i]->item_size()};
      }
      for (int64_t left = begin, loop = 0; left != 0; left /= loops_[loop++].count) {
        const int64_t index = left % loops_[loop].count;
        for (size_t i = 0; i < arrays_.size(); ++i)
          strips[i].start += index * loops_[loop].steps[i] * strips[i].item_size;
      }
      program_.Run(strips, strips.back(), length);
    }
  }

  RowProgram program_;
  /// The leaves, and then the output.
  std::vector<const Array *> arrays_;
  kernels::Loops loops_;
};

std::optional<kernels::RowOp> RowOpOf(const fused::Chain::Instruction &instruction) {
  const auto &[op, dtype, operands] = instruction;
  const size_t bits = DTypeBits(dtype);
  if (operands.size() >= kernels::Row::kMaxArrays || bits < 8 || bits > 8 * RowProgram::kMaxItemSize)
    return std::nullopt;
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
  return program;
}

RowProgram RowProgram::OfSupported(const fused::Chain &chain) {
  std::optional<RowProgram> program = Of(chain);
  if (!program) throw UsageError("a kernel was registered while the graph was being compiled");
  return std::move(*program);
}

void RowProgram::Run(std::span<const Strip> leaves, Strip output, int64_t length) const {
  constexpr int64_t kBlock = 512;
  alignas(kernels::kAlignment) std::array<std::array<std::byte, kBlock * kMaxItemSize>, fused::Chain::kMaxInstructions>
    results;
  for (int64_t done = 0; done < length; done += kBlock) {
    kernels::Row row{.length = std::min(kBlock, length - done)};
    const auto point = [&](size_t array, const Strip &strip) {
      row.start[array] = strip.start + done * strip.step * strip.item_size;
      row.step[array] = strip.step;
    };
    const auto result = [&](size_t i) { return Strip{results[i].data(), 1, 0}; };
    for (size_t i = 0; i < instructions.size(); ++i) {
      const auto &[op, operands] = instructions[i];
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
