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

enum PaddingMode : int64_t { CONSTANT = 0, REFLECT = 1, SYMMETRIC = 2 };

enum Reduction : int64_t { REDUCTION_SUM = 0, MEAN = 1, NONE = 2 };

enum RoundMode : int64_t { FLOOR = 0, CEIL = 1 };

enum PoolMode : int64_t { MAX_POOLING = 0, MEAN_POOLING = 1 };

enum ActivationType : int64_t {
  NO_ACTIVATION = 0,
  RELU = 1,
  SIGMOID = 2,
  RELU6 = 3,
  ELU = 4,
  LEAKY_RELU = 5,
  ABS = 6,
  RELU1 = 7,
  SOFTSIGN = 8,
  SOFTPLUS = 9,
  TANH = 10,
  SELU = 11,
  HSWISH = 12,
  HSIGMOID = 13,
  THRESHOLDRELU = 14,
  LINEAR = 15,
  HARD_TANH = 16,
  SIGN = 17,
  SWISH = 18,
  GELU = 19,
  UNKNOWN = 20,
};

enum class LshProjectionType : int64_t { UNKNOWN = 0, SPARSE = 1, DENSE = 2 };

}  // namespace mindspore
