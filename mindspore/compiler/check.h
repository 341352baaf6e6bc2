#pragma once

#include <string>
#include <string_view>

#include "compiler/report.h"
#include "ir/func_graph.h"

namespace mindspore::compiler {

/// Gives every node of `graph` its type, and collects the requirements and all independent faults.
///
/// Each input needs an abstract value. A weight without one gets the type, but not the values, of its default. Fresh
/// symbols go into `context`, which defaults to that of the inputs. A faulty model does not throw: see `Report::ok`.
Report CheckGraph(const FuncGraphPtr &graph, symbolic::ContextPtr context = nullptr);

/// `Conv 'layer1.conv'`: how a message names a node.
std::string NodeTitle(std::string_view op, std::string_view where);

}  // namespace mindspore::compiler
