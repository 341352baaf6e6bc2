#pragma once

// Arrays of the device as float32, for the stand-ins of the libraries that compute.

#include <oneapi/dnnl/dnnl.h>

#include <bit>
#include <cmath>
#include <vector>

#include "stand_in.h"

namespace stand_in {

enum class Format : uint8_t { kFloat32, kFloat16, kBFloat16 };

inline size_t SizeOf(Format format) { return format == Format::kFloat32 ? 4 : 2; }

inline float Read(Format format, const std::byte *array, int64_t i) {
  if (format == Format::kFloat32) return reinterpret_cast<const float *>(array)[i];
  if (format == Format::kFloat16) return static_cast<float>(reinterpret_cast<const _Float16 *>(array)[i]);
  return std::bit_cast<float>(uint32_t{reinterpret_cast<const uint16_t *>(array)[i]} << 16);
}

inline void Write(Format format, std::byte *array, int64_t i, float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if (format == Format::kFloat32) {
    reinterpret_cast<float *>(array)[i] = value;
  } else if (format == Format::kFloat16) {
    reinterpret_cast<_Float16 *>(array)[i] = static_cast<_Float16>(value);
  } else {
    reinterpret_cast<uint16_t *>(array)[i] = std::isnan(value) ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  }
}

inline std::vector<float> ReadAll(Format format, uint64_t address, int64_t count) {
  const std::byte *array = OnHost(address, count * SizeOf(format));
  std::vector<float> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = Read(format, array, i);
  return values;
}

/// Row-major, with `leading` elements from one stored row to the next.
struct Matrix {
  float *data;
  int64_t leading;
  bool transposed = false;

  float &At(int64_t row, int64_t column) const {
    return transposed ? data[column * leading + row] : data[row * leading + column];
  }
};

/// `c += a @ b`
inline void AddProduct(int64_t m, int64_t n, int64_t k, Matrix a, Matrix b, Matrix c) {
  if (n * k > 16 && m * n > 16) {
    Demand(dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', m, n, k, 1, a.data, a.leading, b.data,
                      b.leading, 1, c.data, c.leading) == dnnl_success,
           "matrices that fit");
    return;
  }
  for (int64_t row = 0; row < m; ++row) {
    for (int64_t column = 0; column < n; ++column) {
      double sum = c.At(row, column);
      for (int64_t i = 0; i < k; ++i) sum += a.At(row, i) * b.At(i, column);
      c.At(row, column) = static_cast<float>(sum);
    }
  }
}

}  // namespace stand_in
