// The part of cuBLASLt that primir uses, as cublasLt.h describes it: D = alpha*op(A) @ op(B) + beta*C + bias.

#include <cublasLt.h>

#include <array>
#include <cstring>
#include <utility>

#include "floats.h"

using stand_in::Demand;
using stand_in::Format;

namespace {

/// Column-major.
struct Layout {
  Format format;
  int64_t rows, columns, leading;
  int32_t count = 1;
  int64_t stride = 0;

  int64_t Span() const { return (columns - 1) * leading + rows; }
  uint64_t Start(const void *address, int64_t i) const {
    return reinterpret_cast<uint64_t>(address) + i * stride * SizeOf(format);
  }
};

struct Operation {
  int32_t of_a = CUBLAS_OP_N;
  int32_t of_b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  uint64_t bias = 0;
};

/// An algorithm is a copy of the preference that it was chosen for.
struct Preference {
  uint64_t workspace = 0;
  uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
  std::array<uint32_t, 4> alignments = {256, 256, 256, 256};
};

constexpr size_t kWorkspace = 1000;

template <typename T>
T &As(const void *opaque) {
  return *static_cast<T *>(const_cast<void *>(opaque));
}

template <typename T>
cublasStatus_t Take(T &field, const void *value, size_t size) {
  Demand(size == sizeof(T), "an attribute of its documented size");
  std::memcpy(&field, value, size);
  return CUBLAS_STATUS_SUCCESS;
}

void Multiply(const Operation &operation, const std::array<Layout, 4> &layouts,
              const std::array<const void *, 4> &arrays, float alpha, float beta) {
  const auto &[a, b, c, d] = layouts;
  const int64_t depth = operation.of_a == CUBLAS_OP_N ? a.columns : a.rows;
  const bool has_bias = operation.epilogue == CUBLASLT_EPILOGUE_BIAS;
  const std::vector<float> bias = has_bias ? ReadAll(d.format, operation.bias, d.rows) : std::vector<float>(d.rows);
  for (int64_t i = 0; i < d.count; ++i) {
    std::vector<float> left = ReadAll(a.format, a.Start(arrays[0], i), a.Span());
    std::vector<float> right = ReadAll(b.format, b.Start(arrays[1], i), b.Span());
    const std::vector<float> addend =
      beta != 0 ? ReadAll(c.format, c.Start(arrays[2], i), c.Span()) : std::vector<float>(c.Span());
    std::vector<float> sums(d.rows * d.columns);
    // Read as row-major, each is its own transpose.
    stand_in::AddProduct(d.rows, d.columns, depth, {left.data(), a.leading, operation.of_a == CUBLAS_OP_N},
                         {right.data(), b.leading, operation.of_b == CUBLAS_OP_N}, {sums.data(), d.columns});
    std::byte *result = stand_in::OnHost(d.Start(arrays[3], i), d.Span() * SizeOf(d.format));
    for (int64_t column = 0; column < d.columns; ++column) {
      for (int64_t row = 0; row < d.rows; ++row) {
        Write(d.format, result, column * d.leading + row,
              alpha * sums[row * d.columns + column] + beta * addend[column * c.leading + row] + bias[row]);
      }
    }
  }
}

}  // namespace

extern "C" {

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
  static char any;
  *handle = reinterpret_cast<cublasLtHandle_t>(&any);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t /*handle*/) { return CUBLAS_STATUS_SUCCESS; }

const char *cublasLtGetStatusString(cublasStatus_t /*status*/) { return "the stand-in has refused"; }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *operation, cublasComputeType_t sums,
                                        cudaDataType_t scales) {
  Demand(sums == CUBLAS_COMPUTE_32F && scales == CUDA_R_32F, "sums in float32");
  *operation = reinterpret_cast<cublasLtMatmulDesc_t>(new Operation());
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  delete &As<Operation>(operation);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t given, cublasLtMatmulDescAttributes_t name,
                                              const void *value, size_t size) {
  auto &operation = As<Operation>(given);
  if (name == CUBLASLT_MATMUL_DESC_TRANSA) return Take(operation.of_a, value, size);
  if (name == CUBLASLT_MATMUL_DESC_TRANSB) return Take(operation.of_b, value, size);
  if (name == CUBLASLT_MATMUL_DESC_EPILOGUE) return Take(operation.epilogue, value, size);
  return name == CUBLASLT_MATMUL_DESC_BIAS_POINTER ? Take(operation.bias, value, size) : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout, cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t leading) {
  Demand(rows != 0 && columns != 0 && std::cmp_greater_equal(leading, rows), "a leading dimension that holds a column");
  const Format format = type == CUDA_R_16F    ? Format::kFloat16
                        : type == CUDA_R_16BF ? Format::kBFloat16
                                              : Format::kFloat32;
  *layout = reinterpret_cast<cublasLtMatrixLayout_t>(
    new Layout{format, static_cast<int64_t>(rows), static_cast<int64_t>(columns), leading});
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  delete &As<Layout>(layout);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t name,
                                                const void *value, size_t size) {
  if (name == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) return Take(As<Layout>(layout).count, value, size);
  return name == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET ? Take(As<Layout>(layout).stride, value, size)
                                                             : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *preference) {
  *preference = reinterpret_cast<cublasLtMatmulPreference_t>(new Preference());
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  delete &As<Preference>(preference);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t given,
                                                    cublasLtMatmulPreferenceAttributes_t name, const void *value,
                                                    size_t size) {
  auto &preference = As<Preference>(given);
  if (name == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) return Take(preference.workspace, value, size);
  if (name == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) return Take(preference.reductions, value, size);
  return Take(preference.alignments.at(name - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES), value, size);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t /*a*/, cublasLtMatrixLayout_t /*b*/,
                                              cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t /*d*/,
                                              cublasLtMatmulPreference_t given, int /*room*/,
                                              cublasLtMatmulHeuristicResult_t *results, int *count) {
  const auto &preference = As<Preference>(given);
  Demand(preference.reductions == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, "partial sums in float32");
  // The real one also lacks some epilogues for arrays that are poorly aligned.
  if (As<Operation>(operation).epilogue != CUBLASLT_EPILOGUE_DEFAULT && preference.alignments[3] < 8)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  std::memcpy(&results->algo, &preference, sizeof(preference));
  results->workspaceSize = std::min<size_t>(kWorkspace, preference.workspace);
  *count = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t given, const void *alpha, const void *a,
                              cublasLtMatrixLayout_t of_a, const void *b, cublasLtMatrixLayout_t of_b, const void *beta,
                              const void *c, cublasLtMatrixLayout_t of_c, void *d, cublasLtMatrixLayout_t of_d,
                              const cublasLtMatmulAlgo_t *algorithm, void *workspace, size_t workspace_bytes,
                              cudaStream_t stream) {
  const Operation operation = As<Operation>(given);
  const std::array layouts = {As<Layout>(of_a), As<Layout>(of_b), As<Layout>(of_c), As<Layout>(of_d)};
  const std::array<const void *, 4> arrays = {a, b, c, d};
  const auto shape = [](const Layout &layout, int32_t how) {
    return how == CUBLAS_OP_N ? std::pair(layout.rows, layout.columns) : std::pair(layout.columns, layout.rows);
  };
  const auto [m, k] = shape(layouts[0], operation.of_a);
  Demand(shape(layouts[1], operation.of_b) == std::pair(k, layouts[3].columns) && m == layouts[3].rows,
         "sizes that fit");
  for (size_t i = 0; i < arrays.size(); ++i) {
    Demand(reinterpret_cast<uint64_t>(arrays[i]) % As<Preference>(algorithm).alignments[i] == 0,
           "the promised alignment");
    Demand(layouts[i].count == layouts[0].count, "one batch");
  }
  const bool widens = layouts[2].format == Format::kFloat32 && operation.epilogue == CUBLASLT_EPILOGUE_DEFAULT;
  Demand(layouts[0].format == layouts[1].format && layouts[2].format == layouts[3].format &&
           (layouts[2].format == layouts[0].format || widens),
         "one dtype, or sums in float32");
  const auto room = reinterpret_cast<uint64_t>(workspace);
  Demand(room % 256 == 0 && workspace_bytes >= kWorkspace, "an aligned workspace");
  stand_in::Count("products");
  stand_in::Enqueue(stream, [=, alpha = As<float>(alpha), beta = As<float>(beta)] {
    std::memset(stand_in::OnHost(room, kWorkspace), 0xFF, kWorkspace);
    Multiply(operation, layouts, arrays, alpha, beta);
  });
  return CUBLAS_STATUS_SUCCESS;
}

}  // extern "C"
