#pragma once

// Says in words where the sizes of a checked graph come from, and where they are lost. Private to the project.

#include <span>
#include <string>
#include <vector>

#include "abstract/abstract_value.h"
#include "ir/anf.h"

namespace mindspore::compiler {

/// One step on the way back from a value.
struct Reason {
  /// The size that it is about, or what is unknown.
  std::string subject;
  std::string text;
  /// The node, as `AnfNode::Where` gives it.
  std::string where;
};

/// The steps for each axis of `value`, nearest first. Without a rank there is one list, which says where it was lost.
std::vector<std::vector<Reason>> ExplainShape(const AnfNode &value);

/// Lines for the error of `node` that say where the `sizes` in conflict come from, or else its operands.
std::vector<std::string> SourceNotes(const CNode &node, DimSpan sizes);

}  // namespace mindspore::compiler
