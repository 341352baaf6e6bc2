#pragma once

// A checked graph as a list of steps and the values that they pass on, from which its costs follow. Private to the
// project.

#include <optional>
#include <vector>

#include "compiler/report.h"
#include "ir/func_graph.h"

namespace mindspore::compiler {

/// Tuples, loads and the order of side effects are resolved, so each step computes and each value is stored once.
struct Flow {
  struct Value {
    enum class Kind : uint8_t { kInput, kWeight, kConstant, kResult };

    Kind kind;
    /// The parameter, the constant or the application that it comes from.
    AnfNodePtr node;
    AbstractBasePtr type;
    /// The last step at which it is needed. An input or an output is needed to the end, since the caller holds it.
    size_t last_step = 0;
  };
  struct Step {
    CNodePtr node;
    /// Positions in `values`. The weights of the node's sub-graphs count as operands.
    std::vector<size_t> operands;
    std::vector<size_t> results;
    /// The nodes of its sub-graphs, at any depth.
    std::vector<CNodePtr> inner_nodes;
  };

  std::vector<Value> values;
  std::vector<Step> steps;
  std::vector<size_t> outputs;
};

/// The steps are in the graph's own order. `graph` may be faulty or unfinished, and `ends` stand for its outputs.
Flow FlowOf(const FuncGraph &graph, const AnfNodePtrList &ends);

/// `graph`, or a checked copy in which calls, and the branches that are sure to run, are replaced by their nodes.
FuncGraphPtr WithoutCalls(const FuncGraphPtr &graph, const Report &report);

}  // namespace mindspore::compiler
