#pragma once

#include "compiler/report.h"
#include "ir/anf.h"
#include "symbolic/facts.h"

namespace mindspore::compiler {

/// Checks one node whose operands have their types, with its sub-graphs, and adds what it requires to `facts`.
std::vector<Diagnostic> CheckNode(CNode &node, symbolic::Facts &facts, symbolic::ContextPtr context);

}  // namespace mindspore::compiler
