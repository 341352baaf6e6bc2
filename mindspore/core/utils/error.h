#pragma once

#include <stdexcept>
#include <string>

#include "utils/namespace.h"

namespace mindspore {

/// Base of everything that primir throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A fault in a model's shapes, attributes or structure.
class ValueError : public Error {
 public:
  using Error::Error;
};

/// A fault in a model's dtypes.
class TypeError : public Error {
 public:
  using Error::Error;
};

/// A size that does not fit 64 bits.
class OverflowError : public ValueError {
 public:
  OverflowError() : ValueError("a size overflows 64 bits") {}
};

/// A file that cannot be read or written, or is not what it should be.
class FileError : public Error {
 public:
  using Error::Error;
};

/// A request that is malformed whatever the model's merits, such as binding a symbol that does not exist.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Memory that cannot be had.
class AllocationError : public Error {
 public:
  using Error::Error;
};

/// Inside a handler for `Error`, throws an error of the same kind whose message starts with `place`.
[[noreturn]] void RethrowWithin(const std::string &place);

}  // namespace mindspore

#define MS_EXCEPTION_IF_NULL(pointer)                \
  do {                                               \
    if ((pointer) == nullptr) {                      \
      throw ::mindspore::Error(#pointer " is null"); \
    }                                                \
  } while (false)
