#pragma once

// Turns a graph of primir's ops into one of MindSpore's.

#include <string>
#include <vector>

#include "compiler/report.h"
#include "ir/func_graph.h"

namespace mindspore::mindir {

/// One of a program's functions as a value. A loop calls itself, so owning the graph would leak it.
class FunctionName final : public Value {
 public:
  explicit FunctionName(std::string name) : name_(std::move(name)) {}
  std::string ToString() const override { return name_; }

 private:
  std::string name_;
};

/// Graphs whose primitives have MindSpore's names, operands and attributes, and whose nodes have types.
struct Program {
  FuncGraphPtr main;
  std::vector<FuncGraphPtr> functions;
  /// One for each op that stays as a primitive that MindSpore does not know.
  std::vector<compiler::Diagnostic> warnings;
};

/// Leaves `graph` as it is. Throws ValueError or TypeError if it is faulty.
Program LowerToMindSpore(const FuncGraphPtr &graph);

}  // namespace mindspore::mindir
