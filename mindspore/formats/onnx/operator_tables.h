#pragma once

// Where the mapper looks operators up: in the tables of the known domains, and among the ops of users.

#include <span>
#include <string>
#include <string_view>

#include "formats/onnx/operator_form.h"
#include "ops/op_def.h"

namespace mindspore::onnx {

/// Null if there is no table for it.
const Domain *FindDomain(std::string_view name);

/// The forms of an operator, newest first.
std::span<const OperatorForm> FormsOf(const Domain &domain, std::string_view op_type);

/// The op of a user's for the operator called `domain.OpType`, or null.
const ops::OpDef *FindUserOperator(const std::string &name);

/// Lets a registered op stand for the operator called `domain.OpType`, in place of any that did before.
void SetUserOperator(const std::string &name, const ops::OpDef &op);

}  // namespace mindspore::onnx
