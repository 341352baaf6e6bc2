#pragma once

// The checks that follow from an op's declaration. Private to ops/.

#include "ops/inference.h"

namespace mindspore::ops {

/// Throws UsageError if `def` makes no sense.
void CheckDeclaration(const OpDef &def);

/// The port of operand or result `i`, which for a variadic one repeats.
inline const Port &PortAt(const std::vector<Port> &ports, size_t i) { return ports[std::min(i, ports.size() - 1)]; }

/// `x`, or `inputs[2]` for a variadic operand.
std::string OperandName(const OpDef &def, size_t i);

/// Throws TypeError if the op's dialect refuses the dtype at this port, numbered as for `kRefusedDTypes`.
void CheckDialect(const BoundOp &op, size_t port, TypeId dtype);

}  // namespace mindspore::ops
