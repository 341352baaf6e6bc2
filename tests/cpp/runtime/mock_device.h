#pragma once

// A device whose memory is scrambled, so that the host computes wrong values from any tensor that it reads there.

#include <gtest/gtest.h>

#include "kernels/copy.h"
#include "kernels/eager.h"
#include "runtime/device.h"

namespace mindspore::runtime {

class ScrambledMemory final : public DeviceMemory {
 public:
  using Array = kernels::Array;

  void allocate_memory(Array &array) override {
    if (array.byte_size() > largest) throw AllocationError("the device is full");
    heap_.allocate_memory(array);
    array.set_space(this);
    blocks_.push_back(array);
  }
  std::string name() const override { return "mock"; }
  void Copy(const Array &from, const Array &to) override {
    if (to.size() == 0) return;
    if (from.space() == nullptr) ++uploads;
    if (to.space() == nullptr) ++downloads;
    const Array values = from.space() != nullptr ? Read(from) : from;
    to.space() != nullptr ? Write(values, to) : kernels::Copy(values, to);
  }

  /// What a kernel of the device sees.
  Array Read(const Array &array) const {
    Array plain = HostArrayLike(array);
    Move(array, plain, false);
    return plain;
  }
  void Write(const Array &values, const Array &to) const {
    const Array plain = HostArrayLike(to);
    kernels::Copy(values, plain);
    Move(plain, to, true);
  }
  size_t allocations() const { return blocks_.size(); }

  size_t uploads = 0;
  size_t downloads = 0;
  size_t largest = SIZE_MAX;

 private:
  static Array HostArrayLike(Array array) {
    kernels::HeapMemoryManager().allocate_memory(array);
    return array;
  }

  bool Contains(const Array &array) const {
    return std::ranges::any_of(blocks_, [&](const Array &block) {
      return block.bytes() <= array.bytes() && array.bytes() + array.byte_size() <= block.bytes() + block.byte_size();
    });
  }

  void Move(const Array &from, const Array &to, bool inwards) const {
    if (from.size() == 0) return;
    EXPECT_EQ(Contains(from), !inwards);
    EXPECT_EQ(Contains(to), inwards);
    ASSERT_EQ(from.ToString(), to.ToString());
    std::transform(from.bytes(), from.bytes() + from.byte_size(), to.bytes(),
                   [](std::byte byte) { return byte ^ std::byte{0xA5}; });
  }

  kernels::TrackingMemoryManager heap_;
  /// None is freed, so that the host never gets the same address.
  std::vector<Array> blocks_;
};

/// It has kernels for a few ops, and fuses chains of those and products, in any dtype.
class MockDevice final : public Device {
 public:
  static constexpr std::string_view kName = "mock";

  explicit MockDevice(std::shared_ptr<ScrambledMemory> memory) : memory_(std::move(memory)) {
    for (const std::string_view op : kElementwise) Register(op, kernels::Layout::kLikeInput, true);
    for (const std::string_view op : {"Concat", "onnx.Expand", "Identity", "Load", "Less", "onnx.NonZero"}) {
      Register(op, kernels::Layout::kRowMajor, false);
    }
    kernels::KernelDef assign = *kernels::FindKernel("Assign", kernels::kPortable, kNumberTypeFloat32);
    assign.device = kName;
    kernels::RegisterKernel(assign);
  }

  std::string_view name() const override { return kName; }
  bool MayReplace(std::string_view /*op*/) const override { return true; }
  bool Supports(const Fused &fused) const override {
    const auto *chain = std::get_if<fused::Chain>(&fused.work);
    const auto *products = std::get_if<fused::Products>(&fused.work);
    if (chain == nullptr) return products != nullptr && products->each[0].weight != nullptr;
    return std::ranges::all_of(chain->instructions, [](const fused::Chain::Instruction &instruction) {
      return std::ranges::count(kElementwise, instruction.op->def().name) != 0;
    });
  }
  kernels::KernelDef KernelOf(const Fused &fused) override {
    return {.make = Factory([work = fused.work](const kernels::Call & /*call*/, const Arrays &operands) {
              const auto *chain = std::get_if<fused::Chain>(&work);
              return chain != nullptr ? Arrays{Interpret(*chain, operands)}
                                      : Multiply(std::get<fused::Products>(work), operands);
            })};
  }
  std::shared_ptr<DeviceMemory> memory() const override { return memory_; }
  kernels::Splitter splitter() const override { return nullptr; }
  void Launch(absl::FunctionRef<void()> work) override { work(); }
  bool StaysOnHost(const ops::OpDef &op, size_t operand) const override {
    return op.name == "onnx.Expand" && operand == 1;
  }

 private:
  using Array = kernels::Array;
  /// An operand that is left out has no dtype.
  using Arrays = std::vector<Array>;
  using Compute = std::function<Arrays(const kernels::Call &, const Arrays &)>;

  static constexpr auto kElementwise = std::to_array<std::string_view>({"Add", "Mul", "Neg"});

  class Runner final : public kernels::Kernel {
   public:
    Runner(kernels::Call call, Compute compute) : Kernel(std::move(call)), compute_(std::move(compute)) {}

   private:
    void Run() const override {
      const kernels::Call &c = call();
      const auto &memory = dynamic_cast<const ScrambledMemory &>(c.environment->memory());
      Arrays operands(c.inputs.size());
      for (size_t i = 0; i < operands.size(); ++i) {
        if (c.Has(i)) operands[i] = c.In(i).space() == nullptr ? c.In(i) : memory.Read(c.In(i));
      }
      const Arrays results = compute_(c, operands);
      for (size_t i = 0; i < results.size(); ++i) memory.Write(results[i].Reshaped(c.Out(i).shape()), c.Out(i));
    }

    Compute compute_;
  };

  static kernels::KernelDef::Factory Factory(const Compute &compute) {
    return [compute](kernels::Call call) { return std::make_unique<Runner>(std::move(call), compute); };
  }

  static Array Apply(const std::shared_ptr<const ops::BoundOp> &op, const Arrays &operands) {
    Array result;
    kernels::Call call{.bound_op = op, .outputs = {&result}};
    for (const Array &operand : operands) call.inputs.push_back(&operand);
    const auto kernel = kernels::KernelFor(call, kernels::kPortable).make(call);
    kernel->configure();
    kernels::HeapMemoryManager().allocate_memory(result);
    kernel->execute();
    return result;
  }

  static void Register(std::string_view op, kernels::Layout layout, bool elementwise) {
    const Compute compute = [](const kernels::Call &call, const Arrays &operands) {
      return Arrays{Apply(call.bound_op, operands)};
    };
    kernels::RegisterKernel(
      {std::string(op), std::string(kName), TypeSet::All(), Factory(compute), layout, elementwise});
  }

  static Array Interpret(const fused::Chain &chain, const Arrays &leaves) {
    Arrays results;
    for (const auto &[op, dtype, sources] : chain.instructions) {
      Arrays operands;
      for (const fused::Chain::Operand &source : sources) {
        EXPECT_EQ(operands.emplace_back((source.is_result ? results : leaves)[source.index]).dtype(), source.dtype);
      }
      EXPECT_EQ(results.emplace_back(Apply(op, operands)).dtype(), dtype);
    }
    return results.empty() ? leaves[0] : results.back();
  }

  static Arrays Multiply(const fused::Products &products, const Arrays &operands) {
    Arrays results;
    auto next = operands.begin() + 1;
    for (const auto &[weight, transposed, epilogue, codes] : products.each) {
      const Array matrix = Array::FromTensor(weight).Transposed(kernels::Extents{transposed, !transposed});
      Array y = kernels::Evaluate("onnx.MatMul", {operands[0], matrix})[0];
      for (const char *op : {"Add", "Sub", "Mul", "Add", "Add"}) {
        if (const Array &other = *next++; other.dtype() != kTypeUnknown) y = kernels::Evaluate(op, {y, other})[0];
      }
      for (const auto &[op, number] : {std::pair("Maximum", epilogue.least), std::pair("Minimum", epilogue.most)}) {
        const Array bound = Array::Empty(y.dtype(), {});
        kernels::Fill(bound, number);
        y = kernels::Evaluate(op, {y, bound})[0];
      }
      Arrays leaves = {y};
      std::ranges::transform(epilogue.constants, std::back_inserter(leaves), Array::FromTensor);
      results.push_back(Interpret(epilogue.activation, leaves));
    }
    return results;
  }

  std::shared_ptr<ScrambledMemory> memory_;
};

}  // namespace mindspore::runtime
