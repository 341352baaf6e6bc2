#pragma once

// A build for deployment may keep only the kernels of the ops in the CMake option PRIMIR_OPS.

#include <string_view>

#include "kernels/registry.h"

namespace mindspore::kernels {

/// The names, each between commas. Empty if all are kept.
constexpr std::string_view kKeptOps = PRIMIR_KEPT_OPS;

constexpr bool IsKept(std::string_view op) {
  for (size_t at = kKeptOps.find(op); at != std::string_view::npos; at = kKeptOps.find(op, at + 1)) {
    if (kKeptOps[at - 1] == ',' && kKeptOps[at + op.size()] == ',') return true;
  }
  return kKeptOps.empty();
}

}  // namespace mindspore::kernels

/// `make(op, ...)`, or for an op that is left out an entry that the registry passes over. Its code is then not linked.
#define IF_KEPT(make, op, ...) \
  (std::bool_constant<IsKept(op)>::value ? make(op __VA_OPT__(, ) __VA_ARGS__) : KernelDef{op})
