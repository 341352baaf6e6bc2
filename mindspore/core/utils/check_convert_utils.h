#pragma once

#include <cstdint>

#include "utils/namespace.h"

namespace mindspore {

// Enumerations of op attributes. The numbers are MindSpore's, and are what a primitive stores.

enum Format : int64_t {
  NCHW = 0,
  NHWC = 1,
  NHWC4 = 2,
  HWKC = 3,
  HWCK = 4,
  KCHW = 5,
  CKHW = 6,
  KHWC = 7,
  CHWK = 8,
  HW = 9,
  HW4 = 10,
  NC = 11,
  NC4 = 12,
  NC4HW4 = 13,
  NCDHW = 14,
};

enum PadMode : int64_t { PAD = 0, SAME = 1, VALID = 2 };

}  // namespace mindspore
