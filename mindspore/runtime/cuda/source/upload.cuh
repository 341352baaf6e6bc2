#pragma once

#include "numbers.cuh"

/// A small array travels among the arguments, so that it needs no copy of its own and can be part of a graph.
struct UploadArguments {
  Index address;
  Index count;
  unsigned char bytes[1024];
};

inline void Upload(const UploadArguments &arguments) {
  for (Index i = threadIdx.x; i < arguments.count; i += blockDim.x)
    *Pointer<unsigned char>(arguments.address + i) = arguments.bytes[i];
}
