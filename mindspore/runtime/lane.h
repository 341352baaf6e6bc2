#pragma once

// What one run at a time needs for itself. An executable has a lane for each thread that uses it at once.

#include "compiler/lower.h"
#include "runtime/fusion/derived_weights.h"
#include "runtime/program.h"
#include "runtime/signature.h"
#include "utils/work.h"

namespace mindspore::runtime {

/// A graph after all passes.
struct Prepared {
  compiler::LoweredGraph lowered;
  DerivedWeights derived;
};

/// Such a graph, ready to run.
struct Compiled {
  Compiled(std::shared_ptr<Prepared> graph, const ScheduleOptions &options)
      : prepared(std::move(graph)),
        signature(prepared->lowered),
        program(*prepared->lowered.graph, options, {.conditions = prepared->lowered.conditions}) {}

  std::shared_ptr<Prepared> prepared;
  Signature signature;
  Program program;
};

/// Tells whether a caller decodes: whether it passes back the very caches that it got last.
class CacheWatch {
 public:
  bool AreGivenBack(std::span<const Cache> caches, std::span<const kernels::Array> arguments) const;
  /// Changes the results' owners, so as to see whether they are still alive.
  void Remember(std::span<const Cache> caches, std::span<kernels::Array> results);

 private:
  std::vector<std::weak_ptr<const kernels::Array>> given_out_;
};

struct Lane {
  Turn turn;
  ScheduleOptions scheduling;
  std::unique_ptr<Compiled> usual;
  /// For the first sizes that break an assumption or a label.
  std::unique_ptr<Compiled> cautious;
  /// Further schedules of those two, by the graph, whether caches are extended in place, and where the arguments lie.
  std::map<std::tuple<const Prepared *, bool, std::vector<bool>>, std::unique_ptr<Compiled>> variants;
  CacheWatch caches;
};

}  // namespace mindspore::runtime
