#include "runtime/cuda/dnn.h"

#include "runtime/cuda/queue.h"
#include "runtime/cuda/staging.h"

namespace mindspore::runtime::cuda {
namespace {

constexpr int64_t kMaxDnnWorkspace = 1 << 30;
constexpr int64_t kDnnAlignment = 16;
/// By role.
constexpr std::array<int64_t, 3> kTensorIds = {1, 2, 3};

}  // namespace

/// An object of cuDNN's back end. It keeps alive those that it refers to.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t raw = nullptr;
    Check(Cudnn().cudnnBackendCreateDescriptor(type, &raw));
    raw_.reset(raw, Cudnn().cudnnBackendDestroyDescriptor);
  }

  cudnnBackendDescriptor_t raw() const { return raw_.get(); }

  Descriptor &Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const void *values,
                  int64_t count = 1) {
    Check(Cudnn().cudnnBackendSetAttribute(raw(), name, type, count, values));
    return *this;
  }
  Descriptor &Set(cudnnBackendAttributeName_t name, IntSpan values) {
    return Set(name, CUDNN_TYPE_INT64, values.data(), std::ssize(values));
  }
  Descriptor &Set(cudnnBackendAttributeName_t name, int64_t value) { return Set(name, {&value, 1}); }
  Descriptor &Set(cudnnBackendAttributeName_t name, const Descriptor &part) {
    cudnnBackendDescriptor_t handle = parts_.emplace_back(part).raw();
    return Set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, static_cast<const void *>(&handle));
  }
  Descriptor &Finalize() {
    Check(Cudnn().cudnnBackendFinalize(raw()));
    return *this;
  }
  bool TryToFinalize() const { return Cudnn().cudnnBackendFinalize(raw()) == CUDNN_STATUS_SUCCESS; }

  /// Gives the count of the values that it has written.
  int64_t Get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, void *values, int64_t room) const {
    int64_t count = 0;
    Check(Cudnn().cudnnBackendGetAttribute(raw(), name, type, room, &count, values));
    return count;
  }
  std::vector<Descriptor> GetParts(cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type,
                                   int64_t room) const {
    std::vector<Descriptor> parts;
    std::vector<cudnnBackendDescriptor_t> handles;
    while (std::ssize(parts) < room) handles.push_back(parts.emplace_back(type).raw());
    if (room != 0)
      parts.erase(parts.begin() +
                    std::min(room, Get(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, static_cast<void *>(handles.data()), room)),
                  parts.end());
    return parts;
  }

 private:
  std::vector<Descriptor> parts_;
  std::shared_ptr<void> raw_;
};

namespace {

/// The names of an operation's attributes.
struct OperationForm {
  cudnnBackendDescriptorType_t type;
  /// By role.
  std::array<cudnnBackendAttributeName_t, 3> tensors;
  cudnnBackendAttributeName_t convolution, alpha, beta;
};

/// By the role of the result.
constexpr auto kOperationForms = std::to_array<OperationForm>({
  {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
   {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY},
   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
  {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
   {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY},
   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
  {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
   {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y},
   CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
   CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
   CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
});

Descriptor TensorOf(const Array &array, int64_t id) {
  const cudnnDataType_t type = array.dtype() == kNumberTypeFloat16    ? CUDNN_DATA_HALF
                               : array.dtype() == kNumberTypeBFloat16 ? CUDNN_DATA_BFLOAT16
                                                                      : CUDNN_DATA_FLOAT;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
    .Set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, &type)
    .Set(CUDNN_ATTR_TENSOR_DIMENSIONS, array.shape())
    .Set(CUDNN_ATTR_TENSOR_STRIDES, array.strides())
    .Set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
    .Set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, AlignmentOf(AddressOf(array), kDnnAlignment))
    .Finalize();
}

/// The groups follow from the channels of the image and of the weight.
Descriptor GraphOf(cudnnHandle_t handle, Dnn::Role result, const Dnn::Convolution &convolution) {
  const cudnnDataType_t sums = CUDNN_DATA_FLOAT;
  const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
  const float alpha = 1;
  const float beta = 0;
  const OperationForm &form = kOperationForms.at(static_cast<size_t>(result));
  Descriptor operation(form.type);
  for (size_t i = 0; i < kTensorIds.size(); ++i)
    operation.Set(form.tensors.at(i), TensorOf(convolution.arrays.at(i), kTensorIds.at(i)));
  operation
    .Set(form.convolution, Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
                             .Set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, &sums)
                             .Set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, &mode)
                             .Set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, std::ssize(convolution.pads))
                             .Set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, convolution.pads)
                             .Set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, convolution.pads)
                             .Set(CUDNN_ATTR_CONVOLUTION_DILATIONS, convolution.dilations)
                             .Set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, convolution.strides)
                             .Finalize())
    .Set(form.alpha, CUDNN_TYPE_FLOAT, &alpha)
    .Set(form.beta, CUDNN_TYPE_FLOAT, &beta)
    .Finalize();
  return Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
    .Set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
    .Set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, static_cast<const void *>(&handle))
    .Finalize();
}

bool IsFaithful(const Descriptor &engine, TypeId dtype) {
  std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes{};
  const int64_t count =
    engine.Get(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, notes.data(), notes.size());
  return std::none_of(notes.begin(), notes.begin() + count, [dtype](cudnnBackendNumericalNote_t note) {
    // For float32, tensor cores mean TF32. A transform spreads an infinity to windows that do not hold it.
    return (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && dtype == kNumberTypeFloat32) ||
           note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION || note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC ||
           note == CUDNN_NUMERICAL_NOTE_FFT || note == CUDNN_NUMERICAL_NOTE_WINOGRAD;
  });
}

bool IsPrecompiled(const Descriptor &engine) {
  std::array<cudnnBackendBehaviorNote_t, CUDNN_BEHAVIOR_NOTE_TYPE_COUNT> notes{};
  const int64_t count =
    engine.Get(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, notes.data(), notes.size());
  return std::count(notes.begin(), notes.begin() + count, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0;
}

/// The first that cuDNN suggests and that will do, with the size of its workspace.
std::optional<std::pair<Descriptor, int64_t>> BestPlan(cudnnHandle_t handle, const Descriptor &graph, TypeId dtype) {
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    Descriptor advice(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    advice.Set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .Set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, &mode);
    if (!advice.TryToFinalize()) continue;
    const int64_t count = advice.Get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, nullptr, 0);
    for (const Descriptor &choice :
         advice.GetParts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, count)) {
      const Descriptor engine = choice.GetParts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
      if (!IsFaithful(engine, dtype) || !IsPrecompiled(engine)) continue;
      Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      plan.Set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, choice)
        .Set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, static_cast<const void *>(&handle));
      if (!plan.TryToFinalize()) continue;
      int64_t workspace = 0;
      plan.Get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, &workspace, 1);
      if (workspace <= kMaxDnnWorkspace) return std::pair(std::move(plan), workspace);
    }
  }
  return std::nullopt;
}

/// cuDNN needs two spatial axes, and tells the layout by the strides even of axes of size 1.
void Normalise(Dnn::Convolution &convolution) {
  const bool is_line = convolution.pads.size() == 1;
  for (Array &array : convolution.arrays) {
    Extents shape = array.shape();
    if (is_line) shape.insert(shape.begin() + 2, 1);
    array.Resize(shape, ChannelsLast(shape.size()));
  }
  if (!is_line) return;
  convolution.pads.insert(convolution.pads.begin(), 0);
  convolution.strides.insert(convolution.strides.begin(), 1);
  convolution.dilations.insert(convolution.dilations.begin(), 1);
}

}  // namespace

struct Dnn::Plan {
  std::shared_ptr<cudnnContext> handle;
  Descriptor graph;
  Descriptor plan;
  int64_t workspace;
  int64_t serial;
};

Dnn::Dnn() {
  cudnnHandle_t handle = nullptr;
  Check(Cudnn().cudnnCreate(&handle));
  handle_.reset(handle, Cudnn().cudnnDestroy);
}

Dnn &Dnn::Get() {
  std::shared_ptr<Dnn> &dnn = Queue::Current().dnn;
  if (dnn == nullptr) dnn = std::make_shared<Dnn>();
  return *dnn;
}

void Dnn::Compute(const Call &call, Role result, Convolution convolution) {
  Normalise(convolution);
  const std::array<Array, 3> &arrays = convolution.arrays;
  Words description = {static_cast<int64_t>(result), arrays[0].dtype()};
  for (const Array &array : arrays) description.push_back(AlignmentOf(AddressOf(array), kDnnAlignment));
  for (const Extents &list : {arrays[0].shape(), arrays[1].shape(), arrays[2].shape(), convolution.pads,
                              convolution.strides, convolution.dilations})
    description.insert(description.end(), list.begin(), list.end());
  const std::shared_ptr<const Plan> plan = plans_.Of(description, [&] {
    const Descriptor graph = GraphOf(handle_.get(), result, convolution);
    const auto best = BestPlan(handle_.get(), graph, arrays[0].dtype());
    if (!best)
      throw Error(fmt::format("cuDNN has no exact kernel for the image {} and the weight {}", arrays[0], arrays[1]));
    return std::make_shared<Plan>(Plan{handle_, graph, best->first, best->second, ++plan_count_});
  });

  const int64_t workspace = WorkspaceOf(call, plan->workspace);
  const std::array addresses = {AddressOf(arrays[0]), AddressOf(arrays[1]), AddressOf(arrays[2])};
  Queue::Current().CallLibrary(
    {plan->serial, addresses[0], addresses[1], addresses[2], workspace}, [plan, addresses, workspace](CUstream stream) {
      Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
      pack.Set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, addresses.data(), addresses.size())
        .Set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, kTensorIds)
        .Set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, &workspace)
        .Finalize();
      Check(Cudnn().cudnnSetStream(plan->handle.get(), stream));
      Check(Cudnn().cudnnBackendExecute(plan->handle.get(), plan->plan.raw(), pack.raw()));
    });
}

}  // namespace mindspore::runtime::cuda
