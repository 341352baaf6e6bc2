#include "fuzzing.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  try {
    mindspore::Try({reinterpret_cast<const char *>(data), size});
  } catch (const mindspore::Error &) {
    return 0;
  }
  return 0;
}
