#include "runtime/cpu/dnnl.h"

#include <oneapi/dnnl/dnnl.hpp>

#include "utils/text.h"

namespace mindspore::runtime {
namespace {

using dnnl::memory;
using kernels::Array;
using kernels::IntSpan;
using Tag = memory::format_tag;

constexpr auto kFloat = memory::data_type::f32;
constexpr auto kInference = dnnl::prop_kind::forward_inference;

const dnnl::engine &Engine() {
  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  return kEngine;
}

memory::dims Dims(IntSpan values) { return {values.begin(), values.end()}; }

memory::desc Image(const Array &array) {
  return {Dims(array.shape()), kFloat, array.rank() == 3 ? Tag::nwc : array.rank() == 4 ? Tag::nhwc : Tag::ndhwc};
}

/// oneDNN counts the gaps between taps.
memory::dims Gaps(const kernels::WindowGeometry &geometry) {
  memory::dims gaps = Dims(geometry.dilations);
  for (int64_t &gap : gaps) --gap;
  return gaps;
}

memory::dims Overhangs(const kernels::WindowGeometry &geometry, bool at_least_zero) {
  memory::dims pads;
  for (size_t axis = 0; axis < geometry.rank(); ++axis) {
    pads.push_back(at_least_zero ? std::max<int64_t>(geometry.Overhang(axis), 0) : geometry.Overhang(axis));
  }
  return pads;
}

/// ONNX's weights as `[groups, out, in, *kernel]`, without the first if there is one group.
memory::desc FilterBank(const Array &weights, int64_t groups, bool transposed) {
  memory::dims dims = Dims(weights.shape());
  memory::dims strides = Dims(weights.strides());
  dims[0] /= groups;
  const int64_t group_stride = dims[0] * strides[0];
  if (transposed) {
    std::swap(dims[0], dims[1]);
    std::swap(strides[0], strides[1]);
  }
  if (groups != 1) {
    dims.insert(dims.begin(), groups);
    strides.insert(strides.begin(), group_stride);
  }
  return {dims, kFloat, strides};
}

memory::desc AnyLayout(const memory::desc &desc) {
#if DNNL_VERSION_MAJOR >= 3
  return {desc.get_dims(), kFloat, Tag::any};
#else
  return {desc.dims(), kFloat, Tag::any};
#endif
}

template <typename Primitive, typename... Args>
typename Primitive::primitive_desc Describe(const Args &...args) {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
#if DNNL_VERSION_MAJOR >= 3
  return {Engine(), args..., attributes};
#else
  return {typename Primitive::desc(args...), attributes, Engine()};
#endif
}

#if DNNL_VERSION_MAJOR >= 3
using PoolingPrimitive = dnnl::pooling_forward;
#else
using PoolingPrimitive = dnnl::pooling_v2_forward;
#endif

/// oneDNN takes 64-bit sizes, but cuts them to 32 bits unchecked, and visits even the taps that lie on padding.
bool IsModerate(const kernels::WindowGeometry &geometry) {
  constexpr int64_t kMaxReach = 1 << 14;
  constexpr int64_t kMaxSize = 1 << 30;
  for (size_t axis = 0; axis < geometry.rank(); ++axis) {
    if (std::max({geometry.Extent(axis), geometry.dilations[axis], geometry.strides[axis], geometry.pads_before[axis],
                  geometry.pads_after[axis]}) > kMaxReach ||
        std::max(geometry.image[axis], geometry.windows[axis]) > kMaxSize) {
      return false;
    }
  }
  return true;
}

bool HasPositiveStrides(const Array &array) {
  return std::ranges::all_of(array.strides(), [](int64_t stride) { return stride > 0; });
}

}  // namespace

struct DnnlOp::State {
  dnnl::stream stream{Engine()};
  dnnl::primitive primitive;
  /// The memory objects are made once, and pointed at the data on each run.
  std::unordered_map<int, memory> arguments;
  size_t scratch_bytes = 0;

  memory::desc given_layout;
  memory::desc packed_layout;
  Array packed;
  /// The data and the version that `packed` was made of.
  std::pair<const void *, uint64_t> packed_from;

  template <typename Primitive, typename... Args>
  bool Set(const memory::desc &weights, const Args &...args) try {
    const auto description = Describe<Primitive>(args...);
    primitive = Primitive(description);
    arguments.clear();
    for (const int argument : {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS, DNNL_ARG_DST, DNNL_ARG_SCRATCHPAD}) {
      const memory::desc layout = description.query_md(dnnl::query::exec_arg_md, argument);
      if (layout.get_size() != 0) arguments.emplace(argument, memory(layout, Engine(), DNNL_MEMORY_NONE));
    }
    scratch_bytes = description.scratchpad_desc().get_size();
    const memory::desc wanted = description.query_md(dnnl::query::weights_md);
    if (wanted != packed_layout || weights != given_layout) packed_from = {};
    given_layout = weights;
    packed_layout = wanted;
    return true;
  } catch (const dnnl::error &) {
    return false;
  }

  void *Packed(const Array &weights, kernels::Environment &environment) {
    if (packed_layout == given_layout) return weights.bytes();
    const auto bytes = static_cast<int64_t>(packed_layout.get_size());
    if (weights.source() == nullptr) return Pack(weights, environment.Scratch<std::byte>(bytes).data());
    const std::pair<const void *, uint64_t> from(weights.bytes(), weights.source()->version());
    if (from != packed_from) {
      packed_from = {};
      if (std::cmp_not_equal(packed.byte_size(), bytes)) packed = Array::Empty(kNumberTypeUInt8, {bytes});
      Pack(weights, packed.bytes());
      packed_from = from;
    }
    return packed.bytes();
  }

  void *Pack(const Array &weights, void *into) const {
    memory from(given_layout, Engine(), weights.bytes());
    memory to(packed_layout, Engine(), into);
    dnnl::reorder(from, to).execute(stream, from, to);
    return into;
  }
};

DnnlOp::DnnlOp() : state_(std::make_unique<State>()) {}
DnnlOp::~DnnlOp() = default;

bool DnnlOp::SetConvolution(const kernels::Call &call, const kernels::WindowGeometry &geometry, bool transposed) {
  if (!IsModerate(geometry) || !HasPositiveStrides(call.In(1))) return false;
  const memory::desc weights = FilterBank(call.In(1), call.Attr<int64_t>("group"), transposed);
  const memory::desc bias = call.Has(2) ? memory::desc(Dims(call.In(2).shape()), kFloat, Tag::x) : memory::desc();
  const auto set = [&]<typename Primitive>(dnnl::algorithm algorithm) {
    return state_->Set<Primitive>(weights, kInference, algorithm, Image(call.In(0)), AnyLayout(weights), bias,
                                  Image(call.Out()), Dims(geometry.strides), Gaps(geometry), Dims(geometry.pads_before),
                                  Overhangs(geometry, !transposed));
  };
  return transposed ? set.operator()<dnnl::deconvolution_forward>(dnnl::algorithm::deconvolution_direct)
                    : set.operator()<dnnl::convolution_forward>(dnnl::algorithm::convolution_direct);
}

bool DnnlOp::SetPooling(const kernels::Call &call, const kernels::WindowGeometry &geometry, Pooling kind) {
  if (!IsModerate(geometry)) return false;
  const dnnl::algorithm algorithm = kind == Pooling::kMax       ? dnnl::algorithm::pooling_max
                                    : kind == Pooling::kAverage ? dnnl::algorithm::pooling_avg_exclude_padding
                                                                : dnnl::algorithm::pooling_avg_include_padding;
  return state_->Set<PoolingPrimitive>({}, kInference, algorithm, Image(call.In(0)), Image(call.Out()),
                                       Dims(geometry.strides), Dims(geometry.kernel), Gaps(geometry),
                                       Dims(geometry.pads_before), Overhangs(geometry, true));
}

bool DnnlOp::SetMatMul(int64_t rows, const Array &weights) {
  if (!HasPositiveStrides(weights)) return false;
  const memory::desc given(Dims(weights.shape()), kFloat, Dims(weights.strides()));
  const auto matrix = [rows](int64_t columns) { return memory::desc({rows, columns}, kFloat, Tag::ab); };
  return state_->Set<dnnl::matmul>(given, matrix(weights.shape()[0]), AnyLayout(given), matrix(weights.shape()[1]));
}

void DnnlOp::Run(const Array &source, const Array *weights, const Array *bias, const Array &destination,
                 kernels::Environment &environment) const try {
  const auto point = [this](int argument, void *data) { state_->arguments.at(argument).set_data_handle(data); };
  point(DNNL_ARG_SRC, source.bytes());
  point(DNNL_ARG_DST, destination.bytes());
  if (weights != nullptr) point(DNNL_ARG_WEIGHTS, state_->Packed(*weights, environment));
  if (bias != nullptr) point(DNNL_ARG_BIAS, bias->bytes());
  if (state_->scratch_bytes != 0) {
    point(DNNL_ARG_SCRATCHPAD, environment.Scratch<std::byte>(static_cast<int64_t>(state_->scratch_bytes)).data());
  }
  state_->primitive.execute(state_->stream, state_->arguments);
} catch (const dnnl::error &error) {
  throw AllocationError(fmt::format("oneDNN failed: {}", error.what()));
}

}  // namespace mindspore::runtime
