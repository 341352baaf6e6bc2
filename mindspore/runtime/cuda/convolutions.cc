#include "kernels/window_geometry.h"
#include "runtime/cuda/dnn.h"
#include "runtime/cuda/epilogue.h"
#include "runtime/cuda/families.h"
#include "runtime/cuda/queue.h"
#include "runtime/cuda/staging.h"

namespace mindspore::runtime::cuda {
namespace {

using Role = Dnn::Role;
using kernels::WindowGeometry;

constexpr size_t kMaxSpatialAxes = 3;

bool SuitsCudnn(const Call &call) { return call.Out().rank() <= 2 + kMaxSpatialAxes; }

/// Whether cuDNN finds the same windows with the padding that comes before the image on both sides.
bool PadsEvenly(const WindowGeometry &g) {
  for (size_t axis = 0; axis < g.rank(); ++axis) {
    const int64_t pad = g.pads_before[axis];
    const int64_t spare = pad - g.Overhang(axis);
    if (pad < 0 || pad >= g.Extent(axis) || spare < 0 || spare >= g.strides[axis]) return false;
  }
  return true;
}

/// An image with its padding written out, and without what no window reaches.
struct Frame {
  Frame(const Call &call, const WindowGeometry &g, const Array &image) : of_image(image) {
    Extents shape = image.shape();
    for (size_t axis = 0; axis < g.rank(); ++axis) shape[2 + axis] += g.pads_before[axis] + g.Overhang(axis);
    of_frame = whole = call.environment->Scratch(image.dtype(), shape, ChannelsLast(shape.size()));
    for (size_t axis = 0; axis < g.rank(); ++axis) {
      const int64_t first = std::max<int64_t>(-g.pads_before[axis], 0);
      const int64_t count = std::max<int64_t>(g.image[axis] + std::min<int64_t>(g.Overhang(axis), 0) - first, 0);
      of_image = of_image.Sliced(2 + axis, first, count);
      of_frame = of_frame.Sliced(2 + axis, first + g.pads_before[axis], count);
    }
  }

  Array whole;
  /// The pixels that both have.
  Array of_image;
  Array of_frame;
};

/// Computes one of the image, the weight and the windows from the others. `op` has the attributes.
void Convolve(const Call &call, const Call &op, Role result, const std::array<Array, 3> &given) {
  const auto &[image, weight, windows] = given;
  const auto computed = static_cast<size_t>(result);
  if (std::ranges::any_of(given, [](const Array &array) { return array.size() == 0; }))
    return Fill(given.at(computed), 0);
  const WindowGeometry geometry(op, image, windows, &weight);
  const Extents order = ChannelsLast(image.rank());
  Dnn::Convolution convolution{given, geometry.pads_before, geometry.strides, geometry.dilations};
  const std::optional<Frame> frame = PadsEvenly(geometry) ? std::nullopt : std::optional(Frame(call, geometry, image));
  for (size_t i = frame ? 1 : 0; i < given.size(); ++i)
    convolution.arrays.at(i) = i == computed ? RoomFor(call, given.at(i), order) : InOrder(call, given.at(i), order);
  if (frame) {
    convolution.arrays[0] = frame->whole;
    convolution.pads.assign(geometry.rank(), 0);
    Fill(result == Role::kImage ? image : frame->whole, 0);
    if (result != Role::kImage) Copy(frame->of_image, frame->of_frame);
  }
  Dnn::Get().Compute(call, result, convolution);
  frame &&result == Role::kImage ? Copy(frame->of_frame, frame->of_image)
                                 : Copy(convolution.arrays.at(computed), given.at(computed));
}

void ConvolveForwards(const Call &call, const Call &op, const Array &weight, Finisher &finisher) {
  if (op.op().def().name == "onnx.ConvTranspose") {
    Convolve(call, op, Role::kImage, {call.Out(), weight, call.In(0)});
  } else {
    Convolve(call, op, Role::kWindows, {call.In(0), weight, call.Out()});
  }
  if (finisher.IsEmpty()) return;
  const Array *residual = finisher.Operand(call, fused::Epilogue::kResidual);
  finisher.Apply(call, call.Out(), call.Out(), call.Out().rank() - 2,
                 residual != nullptr ? std::optional(*residual) : std::nullopt);
}

Finisher FinisherOf(const fused::Epilogue &epilogue, const Call &call, size_t first, kernels::Residents *weights) {
  Dnn::Get();
  Finisher finisher(epilogue, call, first, weights);
  if (!finisher.IsEmpty()) finisher.Prepare(call.Out().dtype());
  return finisher;
}

Runner Convolution(const Call &call) {
  return [finisher = FinisherOf({}, call, 2, nullptr)](const Call &c) mutable {
    SuitsCudnn(c) ? ConvolveForwards(c, c, c.In(1), finisher) : RunOnHost(c);
  };
}

template <Role kResult>
Runner ConvolutionGradient(const Call & /*call*/) {
  Dnn::Get();
  return [](const Call &c) {
    if (!SuitsCudnn(c)) return RunOnHost(c);
    std::array arrays = {c.In(0), c.In(1), c.In(2)};
    arrays.at(static_cast<size_t>(kResult)) = c.Out();
    Convolve(c, c, kResult, arrays);
  };
}

}  // namespace

OpKernels ConvolutionKernels() {
  using enum kernels::Layout;
  return {
    {Defined("onnx.Conv", kLayerTypes, Convolution, kChannelsLast)},
    {Defined("onnx.ConvTranspose", kLayerTypes, Convolution, kChannelsLast)},
    {Defined("ConvInputGrad", kLayerTypes, ConvolutionGradient<Role::kImage>, kChannelsLast)},
    {Defined("ConvWeightGrad", kLayerTypes, ConvolutionGradient<Role::kWeight>)},
  };
}

kernels::KernelDef KernelFor(const fused::Convolution &convolution, kernels::Residents &weights) {
  const auto prepare = [convolution, &weights](const Call &call) -> Runner {
    const auto weight = weights.Of(convolution.weight, Queue::Current().gpu().AsMemory(), call.Out().dtype(),
                                   ChannelsLast(convolution.weight->shape().size()));
    weight->Refreshed();
    return [weight, op = Call{convolution.op}, finisher = FinisherOf(convolution.epilogue, call, 1, &weights)](
             const Call &c) mutable { ConvolveForwards(c, op, weight->Refreshed(), finisher); };
  };
  return {.make = Prepared(prepare), .layout = kernels::Layout::kChannelsLast};
}

}  // namespace mindspore::runtime::cuda
