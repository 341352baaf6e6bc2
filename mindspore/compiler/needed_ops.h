#pragma once

#include <set>
#include <string>

#include "ir/func_graph.h"

namespace mindspore::compiler {

/// The ops whose kernels compiling and running `graph` may use, on any device. Throws if the graph is faulty.
std::set<std::string> NeededOps(const FuncGraphPtr &graph);

}  // namespace mindspore::compiler
