// The part of cuDNN's back end that primir uses: graphs of one convolution, or of one of its two gradients.

#include <cudnn_graph.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <numeric>

#include "floats.h"

using stand_in::Demand;
using stand_in::Format;
using Sizes = std::vector<int64_t>;

// NOLINTNEXTLINE(readability-identifier-naming): the name is NVIDIA's
struct cudnnContext {
  cudaStream_t stream = nullptr;
};

namespace {

constexpr int64_t kWorkspace = 1000;

/// Each value is widened to 64 bits, and each descriptor among them is a copy.
struct Descriptor {
  cudnnBackendDescriptorType_t type;
  bool is_final = false;
  std::map<cudnnBackendAttributeName_t, Sizes> values;
  std::map<cudnnBackendAttributeName_t, std::vector<Descriptor>> parts;

  int64_t Value(cudnnBackendAttributeName_t name) const { return values.at(name).at(0); }
  const Descriptor &Part(cudnnBackendAttributeName_t name) const { return parts.at(name).at(0); }
};

Descriptor &As(void *opaque) { return *static_cast<Descriptor *>(opaque); }

size_t SizeOfValue(cudnnBackendAttributeType_t type) {
  return type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR || type == CUDNN_TYPE_HANDLE ? 8 : 4;
}

struct Operation {
  explicit Operation(const Descriptor &given) {
    const auto part = [&](cudnnBackendAttributeName_t forward, cudnnBackendAttributeName_t of_data,
                          cudnnBackendAttributeName_t of_filter) {
      return given.Part(given.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR         ? forward
                        : given.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR ? of_data
                                                                                                     : of_filter);
    };
    tensors = {part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X),
               part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW),
               part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY)};
    convolution =
      part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
           CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC);
    result = given.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR         ? 2
             : given.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR ? 0
                                                                                          : 1;
  }

  const Sizes &Shape(size_t tensor) const { return tensors.at(tensor).values.at(CUDNN_ATTR_TENSOR_DIMENSIONS); }
  int64_t Count(size_t tensor, size_t first_axis = 0) const {
    return std::reduce(Shape(tensor).begin() + first_axis, Shape(tensor).end(), int64_t{1}, std::multiplies());
  }
  int64_t Setting(cudnnBackendAttributeName_t name, size_t axis) const {
    return convolution.values.at(name).at(axis - 2);
  }
  Format format() const {
    const int64_t type = tensors[0].Value(CUDNN_ATTR_TENSOR_DATA_TYPE);
    return type == CUDNN_DATA_HALF       ? Format::kFloat16
           : type == CUDNN_DATA_BFLOAT16 ? Format::kBFloat16
                                         : Format::kFloat32;
  }

  void Verify() const {
    const size_t rank = Shape(0).size();
    Demand((rank == 4 || rank == 5) && convolution.Value(CUDNN_ATTR_CONVOLUTION_CONV_MODE) == CUDNN_CROSS_CORRELATION,
           "a correlation in 2 or 3 axes");
    Demand(Shape(0)[0] == Shape(2)[0] && Shape(1)[0] == Shape(2)[1] && Shape(0)[1] % Shape(1)[1] == 0,
           "channels that fit");
    for (size_t axis = 2; axis < rank; ++axis) {
      const int64_t padded = Shape(0)[axis] + Setting(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, axis) +
                             Setting(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, axis);
      const int64_t extent = (Shape(1)[axis] - 1) * Setting(CUDNN_ATTR_CONVOLUTION_DILATIONS, axis) + 1;
      Demand(padded >= extent &&
               Shape(2)[axis] == (padded - extent) / Setting(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, axis) + 1,
             "the count of windows that the padding gives");
    }
    for (size_t i = 0; i < tensors.size(); ++i) {
      Sizes strides = {Count(i, 1), 1};
      for (size_t axis = 2; axis < rank; ++axis) strides.push_back(Shape(i)[1] * Count(i, axis + 1));
      Demand(Count(i) != 0 && strides == tensors.at(i).values.at(CUDNN_ATTR_TENSOR_STRIDES),
             "tensors that are packed channels-last");
    }
  }

  /// The pixel among all images that a tap of a window lies on, or -1.
  int64_t Pixel(int64_t window, int64_t tap) const {
    int64_t pixel = 0;
    int64_t step = 1;
    for (size_t axis = Shape(0).size(); axis-- > 2;) {
      const int64_t at = window % Shape(2)[axis] * Setting(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, axis) +
                         tap % Shape(1)[axis] * Setting(CUDNN_ATTR_CONVOLUTION_DILATIONS, axis) -
                         Setting(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, axis);
      if (at < 0 || at >= Shape(0)[axis]) return -1;
      pixel += at * step;
      step *= Shape(0)[axis];
      window /= Shape(2)[axis];
      tap /= Shape(1)[axis];
    }
    return pixel + window * step;
  }

  /// One tap at a time, as products of matrices with a row for each window.
  void Compute(const std::array<uint64_t, 3> &addresses) const {
    std::array<std::vector<float>, 3> arrays;
    for (size_t i = 0; i < arrays.size(); ++i)
      arrays.at(i) = i == result ? std::vector<float>(Count(i)) : ReadAll(format(), addresses.at(i), Count(i));
    const int64_t channels = Shape(0)[1], in_group = Shape(1)[1], filters = Shape(1)[0], taps = Count(1, 2);
    const int64_t of_group = filters / (channels / in_group);
    const int64_t windows = Count(2) / filters;
    for (int64_t tap = 0; tap < taps; ++tap) {
      std::vector<float> rows(windows * channels);
      for (int64_t window = 0; result != 0 && window < windows; ++window) {
        if (const int64_t pixel = Pixel(window, tap); pixel >= 0)
          std::copy_n(&arrays[0][pixel * channels], channels, &rows[window * channels]);
      }
      for (int64_t group = 0; group < channels / in_group; ++group) {
        const stand_in::Matrix x{&rows[group * in_group], channels};
        const stand_in::Matrix w{&arrays[1][(group * of_group * taps + tap) * in_group], taps * in_group};
        const stand_in::Matrix y{&arrays[2][group * of_group], filters};
        if (result == 0) AddProduct(windows, in_group, of_group, y, w, x);
        if (result == 1) AddProduct(of_group, in_group, windows, {y.data, y.leading, true}, x, w);
        if (result == 2) AddProduct(windows, of_group, in_group, x, {w.data, w.leading, true}, y);
      }
      for (int64_t window = 0; result == 0 && window < windows; ++window) {
        const int64_t pixel = Pixel(window, tap);
        for (int64_t i = 0; pixel >= 0 && i < channels; ++i)
          arrays[0][pixel * channels + i] += rows[window * channels + i];
      }
    }
    std::byte *out = stand_in::OnHost(addresses.at(result), Count(result) * SizeOf(format()));
    for (int64_t i = 0; const float value : arrays.at(result)) Write(format(), out, i++, value);
  }

  /// The image, the weight and the windows.
  std::array<Descriptor, 3> tensors;
  Descriptor convolution;
  size_t result;
};

/// The engines that a heuristic suggests, of which only the last, and for halves the last but one, should be taken.
std::vector<Descriptor> Suggestions(const Descriptor &graph) {
  std::vector<Descriptor> choices;
  for (const Sizes &notes : {Sizes{CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC},
                             {CUDNN_NUMERICAL_NOTE_WINOGRAD},
                             {CUDNN_NUMERICAL_NOTE_TENSOR_CORE},
                             {}}) {
    const Descriptor engine{CUDNN_BACKEND_ENGINE_DESCRIPTOR,
                            true,
                            {{CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, notes}, {CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, {}}},
                            {{CUDNN_ATTR_ENGINE_OPERATION_GRAPH, {graph}}}};
    choices.push_back({CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, true, {}, {{CUDNN_ATTR_ENGINECFG_ENGINE, {engine}}}});
  }
  return choices;
}

}  // namespace

extern "C" {

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
  *handle = new cudnnContext();
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

const char *cudnnGetErrorString(cudnnStatus_t /*status*/) { return "the stand-in has refused"; }

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type, cudnnBackendDescriptor_t *descriptor) {
  *descriptor = new Descriptor{type};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  delete &As(descriptor);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count, const void *values) {
  Demand(!As(descriptor).is_final, "attributes before finalizing");
  for (int64_t i = 0; i < count; ++i) {
    if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
      Demand(As(descriptor).parts[name].emplace_back(As(static_cast<void *const *>(values)[i])).is_final,
             "parts that are final");
    } else {
      std::memcpy(&As(descriptor).values[name].emplace_back(),
                  static_cast<const char *>(values) + i * SizeOfValue(type), SizeOfValue(type));
    }
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t room, int64_t *count, void *values) {
  const Descriptor &asked = As(descriptor);
  Demand(asked.is_final, "questions after finalizing");
  *count = type == CUDNN_TYPE_BACKEND_DESCRIPTOR ? std::ssize(asked.parts.at(name)) : std::ssize(asked.values.at(name));
  for (int64_t i = 0; i < std::min(room, *count); ++i) {
    if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
      Descriptor &part = As(static_cast<void **>(values)[i]);
      Demand(part.type == asked.parts.at(name)[i].type, "a descriptor of the right type to fill");
      part = asked.parts.at(name)[i];
    } else {
      std::memcpy(static_cast<char *>(values) + i * SizeOfValue(type), &asked.values.at(name)[i], SizeOfValue(type));
    }
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  Descriptor &given = As(descriptor);
  given.is_final = true;
  if (given.type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
    Operation(given.Part(CUDNN_ATTR_OPERATIONGRAPH_OPS)).Verify();
  if (given.type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
    given.parts[CUDNN_ATTR_ENGINEHEUR_RESULTS] = Suggestions(given.Part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH));
  if (given.type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
    given.values[CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE] = {kWorkspace};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t pack) {
  const Descriptor &engine = As(plan).Part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG).Part(CUDNN_ATTR_ENGINECFG_ENGINE);
  const Operation operation(engine.Part(CUDNN_ATTR_ENGINE_OPERATION_GRAPH).Part(CUDNN_ATTR_OPERATIONGRAPH_OPS));
  Demand(engine.values.at(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE) ==
           (operation.format() == Format::kFloat32 ? Sizes() : Sizes{CUDNN_NUMERICAL_NOTE_TENSOR_CORE}),
         "the first engine that is exact");
  const Sizes &ids = As(pack).values.at(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  std::array<uint64_t, 3> addresses{};
  for (size_t i = 0; i < addresses.size(); ++i) {
    const Descriptor &tensor = operation.tensors.at(i);
    addresses.at(i) = As(pack)
                        .values.at(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)
                        .at(std::ranges::find(ids, tensor.Value(CUDNN_ATTR_TENSOR_UNIQUE_ID)) - ids.begin());
    Demand(addresses.at(i) % tensor.Value(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT) == 0, "the promised alignment");
  }
  stand_in::Count("convolutions");
  stand_in::Enqueue(handle->stream, [=, room = As(pack).Value(CUDNN_ATTR_VARIANT_PACK_WORKSPACE)] {
    std::memset(stand_in::OnHost(room, kWorkspace), 0xFF, kWorkspace);
    operation.Compute(addresses);
  });
  return CUDNN_STATUS_SUCCESS;
}

}  // extern "C"
