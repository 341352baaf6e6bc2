// cuBLASLt's matrices are column-major, so it gets the transposed product: right' @ left'.

#include "runtime/cuda/blas.h"

#include "runtime/cuda/queue.h"
#include "runtime/cuda/staging.h"

namespace mindspore::runtime::cuda {
namespace {

/// What NVIDIA recommends for Hopper.
constexpr uint64_t kMaxWorkspace = 32 << 20;
/// All that an arena promises. To tell of more would let the kernel, and so the sums, differ from run to run.
constexpr int64_t kBlasAlignment = kernels::kAlignment;

/// The transposes of some matrices, as column-major ones.
struct ColumnMajor {
  explicit ColumnMajor(const Array &matrices)
      : count(matrices.shape()[0]), stride(count > 1 ? matrices.strides()[0] : 0) {
    const bool has_contiguous_rows = matrices.shape()[2] == 1 || matrices.strides()[2] == 1;
    operation = has_contiguous_rows ? CUBLAS_OP_N : CUBLAS_OP_T;
    const size_t slow = has_contiguous_rows ? 1 : 2;
    rows = matrices.shape()[3 - slow];
    columns = matrices.shape()[slow];
    leading = columns > 1 ? matrices.strides()[slow] : rows;
    is_valid = (has_contiguous_rows || matrices.strides()[1] == 1) && leading >= rows && stride >= 0;
    alignment = AlignmentOf(AddressOf(matrices) | (leading | stride) * matrices.item_size(), kBlasAlignment);
  }

  int64_t count;
  int64_t stride;
  /// What turns the stored ones into the transposes.
  cublasOperation_t operation;
  int64_t rows;
  int64_t columns;
  int64_t leading;
  int64_t alignment;
  bool is_valid;
};

template <typename T>
using Owned = std::unique_ptr<T, cublasStatus_t (*)(T *)>;

Owned<cublasLtMatrixLayoutOpaque_t> LayoutOf(const ColumnMajor &matrices, TypeId dtype) {
  const BlasFunctions &lt = CublasLt();
  const cudaDataType type = dtype == kNumberTypeFloat16    ? CUDA_R_16F
                            : dtype == kNumberTypeBFloat16 ? CUDA_R_16BF
                                                           : CUDA_R_32F;
  cublasLtMatrixLayout_t raw = nullptr;
  Check(lt.cublasLtMatrixLayoutCreate(&raw, type, matrices.rows, matrices.columns, matrices.leading));
  Owned<cublasLtMatrixLayoutOpaque_t> layout(raw, lt.cublasLtMatrixLayoutDestroy);
  if (matrices.count == 1) return layout;
  if (!std::in_range<int32_t>(matrices.count)) throw ValueError("it has more matrices than cuBLASLt takes");
  const auto count = static_cast<int32_t>(matrices.count);
  Check(lt.cublasLtMatrixLayoutSetAttribute(raw, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof(count)));
  Check(lt.cublasLtMatrixLayoutSetAttribute(raw, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &matrices.stride,
                                            sizeof(matrices.stride)));
  return layout;
}

template <typename Value>
void SetOption(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t name, Value value) {
  Check(CublasLt().cublasLtMatmulDescSetAttribute(operation, name, &value, sizeof(value)));
}

template <typename Value>
void SetOption(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t name, Value value) {
  Check(CublasLt().cublasLtMatmulPreferenceSetAttribute(preference, name, &value, sizeof(value)));
}

}  // namespace

struct Blas::Plan {
  Plan(const std::array<ColumnMajor, 3> &matrices, TypeId dtype, TypeId of_result, int64_t bias)
      : layouts{LayoutOf(matrices[0], dtype), LayoutOf(matrices[1], dtype), LayoutOf(matrices[2], of_result)} {
    cublasLtMatmulDesc_t raw = nullptr;
    Check(CublasLt().cublasLtMatmulDescCreate(&raw, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    operation.reset(raw);
    SetOption<int32_t>(raw, CUBLASLT_MATMUL_DESC_TRANSA, matrices[0].operation);
    SetOption<int32_t>(raw, CUBLASLT_MATMUL_DESC_TRANSB, matrices[1].operation);
    if (bias == 0) return;
    SetOption<uint32_t>(raw, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    SetOption(raw, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  }

  bool ChooseKernel(cublasLtHandle_t handle, const std::array<ColumnMajor, 3> &matrices) {
    const BlasFunctions &lt = CublasLt();
    cublasLtMatmulPreference_t raw = nullptr;
    Check(lt.cublasLtMatmulPreferenceCreate(&raw));
    const Owned<cublasLtMatmulPreferenceOpaque_t> preference(raw, lt.cublasLtMatmulPreferenceDestroy);
    SetOption(raw, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMaxWorkspace);
    // The other schemes round partial sums to the result's dtype.
    SetOption<uint32_t>(raw, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
    SetOption<uint32_t>(raw, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, matrices[0].alignment);
    SetOption<uint32_t>(raw, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, matrices[1].alignment);
    SetOption<uint32_t>(raw, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, matrices[2].alignment);
    SetOption<uint32_t>(raw, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, matrices[2].alignment);
    int found = 0;
    const cublasStatus_t status =
      lt.cublasLtMatmulAlgoGetHeuristic(handle, operation.get(), layouts[0].get(), layouts[1].get(), layouts[2].get(),
                                        layouts[2].get(), raw, 1, &kernel, &found);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) Check(status);
    return status == CUBLAS_STATUS_SUCCESS && found != 0;
  }

  std::array<Owned<cublasLtMatrixLayoutOpaque_t>, 3> layouts;
  Owned<cublasLtMatmulDescOpaque_t> operation{nullptr, CublasLt().cublasLtMatmulDescDestroy};
  cublasLtMatmulHeuristicResult_t kernel{};
};

Blas::Blas() {
  cublasLtHandle_t handle = nullptr;
  Check(CublasLt().cublasLtCreate(&handle));
  handle_.reset(handle, CublasLt().cublasLtDestroy);
}

Blas &Blas::Get() {
  std::shared_ptr<Blas> &blas = Queue::Current().blas;
  if (blas == nullptr) blas = std::make_shared<Blas>();
  return *blas;
}

bool Blas::Takes(const Array &matrices, bool as_result) {
  const ColumnMajor stored(matrices);
  const bool lie_apart = stored.count == 1 || stored.stride >= stored.leading * stored.columns;
  return stored.is_valid && (!as_result || (stored.operation == CUBLAS_OP_N && lie_apart));
}

bool Blas::Multiply(const Call &call, const Product &product) {
  std::array matrices = {ColumnMajor(product.right), ColumnMajor(product.left), ColumnMajor(product.result)};
  const int64_t bias = product.bias ? AddressOf(*product.bias) : 0;
  const int64_t addend = AddressOf(product.addend.value_or(product.result));
  matrices[2].alignment = AlignmentOf(bias | addend, matrices[2].alignment);
  const TypeId dtype = product.left.dtype();
  Words key = {dtype, product.result.dtype(), bias != 0 ? 1 : 0};
  for (const ColumnMajor &m : matrices)
    key.insert(key.end(), {m.count, m.stride, m.operation, m.rows, m.columns, m.leading, m.alignment});
  const std::shared_ptr<const Plan> plan = plans_.Of(key, [&] {
    auto made = std::make_shared<Plan>(matrices, dtype, product.result.dtype(), bias);
    return made->ChooseKernel(handle_.get(), matrices) ? made : nullptr;
  });
  if (plan == nullptr) {
    if (product.bias || product.addend) return false;
    throw Error(fmt::format("cuBLASLt has no kernel for {} times {}", product.left, product.right));
  }

  const auto room = static_cast<int64_t>(plan->kernel.workspaceSize);
  const std::array addresses = {AddressOf(product.right), AddressOf(product.left), addend, AddressOf(product.result),
                                room != 0 ? WorkspaceOf(call, room) : 0};
  const float beta = product.addend ? 1 : 0;
  key.insert(key.end(), addresses.begin(), addresses.end());
  key.insert(key.end(), {bias, WordOf(beta)});
  Queue::Current().CallLibrary(std::move(key), [handle = handle_, plan, addresses, bias, beta](CUstream stream) {
    const auto at = [&](size_t i) { return std::bit_cast<void *>(addresses.at(i)); };
    const auto &[right, left, result] = plan->layouts;
    const float alpha = 1;
    if (bias != 0) SetOption(plan->operation.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
    Check(CublasLt().cublasLtMatmul(handle.get(), plan->operation.get(), &alpha, at(0), right.get(), at(1), left.get(),
                                    &beta, at(2), result.get(), at(3), result.get(), &plan->kernel.algo, at(4),
                                    plan->kernel.workspaceSize, stream));
  });
  return true;
}

}  // namespace mindspore::runtime::cuda
