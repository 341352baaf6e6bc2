#pragma once

#include <span>

#include "utils/namespace.h"

namespace mindspore::runtime::cuda {

struct KernelHeader {
  const char *name;
  const char *text;
};

/// The files in source/, which the text of a kernel may include.
std::span<const KernelHeader> KernelHeaders();

}  // namespace mindspore::runtime::cuda
