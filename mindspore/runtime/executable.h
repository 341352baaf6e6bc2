#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "compiler/report.h"
#include "ir/func_graph.h"
#include "kernels/memory.h"

namespace mindspore::runtime {

using kernels::Array;

constexpr int kMaxThreads = 1024;

struct CompileOptions {
  /// 0 stands for OpenMP's default, which is one for each core.
  int threads = 0;
  /// Runs every node as written, and throws if a real shape or a known element differs from the inferred one.
  bool debug = false;
  /// Whose kernels to prefer. Empty stands for the CPU's tuned ones.
  std::string device;
  /// For the arena, scratch space and results on the host. By default the heap.
  std::shared_ptr<kernels::MemoryManager> memory;
  /// Some of `PassNames`. Skipping a pass changes the results by rounding at most.
  std::vector<std::string> skipped_passes;
  /// A program has chosen the graph's nodes by their formulas. Sizes that break an assumption are then refused, where
  /// otherwise the graph is compiled once more without it.
  bool was_traced = false;
};

/// The optimisations that can be skipped, in the order in which they run.
std::vector<std::string> PassNames();

/// What one step of a run did. A step is a node, or several that were fused.
struct StepProfile {
  std::string op;
  std::string where;
  /// In seconds from the start of the run.
  double start = 0;
  double seconds = 0;
  /// 0 where they are not known.
  int64_t flops = 0;
  /// Of the operands, the weights and the results.
  int64_t bytes = 0;
};

/// Memory use at the sizes of the last run.
struct MemoryUse {
  size_t arena_bytes = 0;
  /// The most bytes of the arena's tensors that are alive at once.
  size_t peak_live_bytes = 0;
  size_t scratch_bytes = 0;
};

/// A graph ready to run, at any input sizes that it accepts. Threads may share it. They run at once, with one copy of
/// the packed weights, unless the graph has state, the device has memory of its own, or a memory manager is given.
class Executable {
 public:
  /// Reads the weights. Throws ValueError or TypeError for a faulty graph or an op without a kernel, and FileError for
  /// weights that cannot be read. Later changes to the weights' tensors are seen, except where a weight's abstract
  /// value declares it constant; changes to the graph are not.
  explicit Executable(const FuncGraphPtr &graph, const CompileOptions &options = {});
  Executable(Executable &&other) noexcept;
  Executable &operator=(Executable &&other) noexcept;
  ~Executable();

  const std::vector<compiler::NamedType> &inputs() const;

  /// The results, contiguous and with storage of their own. A tuple is flattened.
  ///
  /// Throws ValueError or TypeError for inputs that the graph does not accept, and AllocationError if memory runs out.
  /// The executable works as before afterwards.
  std::vector<Array> Run(const std::map<std::string, Array> &inputs);

  /// The same, and appends to `profile` the steps that do more than view a tensor in another way.
  ///
  /// With `extended`, a cache that the last run gave and that this one gets back is not copied. Its next value starts
  /// with the same memory, has other strides than row-major, and must not be written to. Such results are listed by
  /// position.
  std::vector<Array> Run(const std::map<std::string, Array> &inputs, std::vector<StepProfile> *profile,
                         std::vector<size_t> *extended = nullptr);

  /// A copy in the memory of the device, which must have its own. If an input of a run lies there, so do the results.
  Array Upload(const Array &array);

  MemoryUse memory_use() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace mindspore::runtime
