#pragma once

#include "compiler/gradients/emitter.h"

namespace mindspore::compiler {

/// Whether the node is a recurrent layer whose operands have known dtypes and ranks.
bool IsTypedRecurrence(const CNode &node);

/// The gradients of the operands of such a node, found by loops over its steps, so that their number may be a formula.
/// `operands` stand for the node's own in `out`. Null stands for zeros, among `seeds` too.
AnfNodePtrList RecurrenceGradients(Emitter &out, const CNode &node, const AnfNodePtrList &operands,
                                   const AnfNodePtrList &seeds);

}  // namespace mindspore::compiler
