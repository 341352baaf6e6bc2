#pragma once

#include <functional>
#include <string>

#include "ir/func_graph.h"

namespace mindspore {

/// Gives the name that the user knows a node's result by, or an empty string.
using ValueNamer = std::function<std::string(const AnfNode &)>;

/// The graph and its sub-graphs as text, one line for each application, with the types inferred so far.
std::string DumpIR(const FuncGraphPtr &graph, const ValueNamer &namer = nullptr);

}  // namespace mindspore
