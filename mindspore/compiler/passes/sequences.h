#pragma once

#include "compiler/report.h"
#include "ir/func_graph.h"

namespace mindspore::compiler {

/// The first node that the output depends on and that gives or holds a container, or null.
AnfNodePtr FindLiveContainer(const FuncGraph &graph);

/// Computes without sequences what a checked graph takes out of them, where their tensors are known one by one or the
/// position is a constant. The nodes that make the sequences stay, perhaps unused, for what they require. `report`
/// is that of `graph`, and both are replaced if there is a sequence.
void BypassSequences(FuncGraphPtr &graph, Report &report);

}  // namespace mindspore::compiler
