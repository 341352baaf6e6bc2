#pragma once

#include "ir/func_graph.h"

namespace mindspore::compiler {

/// Whether running the node, or a graph among its inputs, may change state that outlasts it, or end the run.
bool ChangesState(const CNode &node);

/// Whether the node is an Assign, or a graph among its inputs has one.
bool Assigns(const CNode &node);
bool Assigns(const FuncGraph &graph);

/// The value that a chain of Depend nodes passes on.
AnfNodePtr WithoutDepend(AnfNodePtr node);

}  // namespace mindspore::compiler
