#include "runtime/cpu/dnnl.h"

#include <mutex>
#include <oneapi/dnnl/dnnl.hpp>

#include "runtime/cpu/pools.h"
#include "runtime/cpu/threads.h"
#include "utils/text.h"

namespace mindspore::runtime {
namespace {

using dnnl::memory;
using kernels::Array;
using kernels::IntSpan;
using Tag = memory::format_tag;

constexpr auto kFloat = memory::data_type::f32;
constexpr auto kInference = dnnl::prop_kind::forward_inference;
constexpr auto kTraining = dnnl::prop_kind::forward_training;

/// In the order of `DnnlOp::Role`.
constexpr std::array kRoles = {DNNL_ARG_SRC,          DNNL_ARG_WEIGHTS,  DNNL_ARG_DST, DNNL_ARG_DIFF_SRC,
                               DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST, DNNL_ARG_BIAS};

const dnnl::engine &Engine() {
  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  return kEngine;
}

/// Held while a primitive or its description is made. oneDNN shares them through a cache, in which ThreadSanitizer
/// finds races.
std::unique_lock<std::mutex> LockCache() {
  static std::mutex cache;
  return std::unique_lock(cache);
}

template <typename Primitive, typename... Args>
Primitive Create(const Args &...args) {
  const auto lock = LockCache();
  return Primitive(args...);
}

memory::dims Dims(IntSpan values) { return {values.begin(), values.end()}; }

memory::desc Image(const Array &array) {
  constexpr std::array kTags = {Tag::nc, Tag::nwc, Tag::nhwc, Tag::ndhwc};
  return {Dims(array.shape()), kFloat, kTags.at(array.rank() - 2)};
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

dnnl::primitive_attr Attributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

template <typename Primitive, typename... Args>
typename Primitive::primitive_desc Describe(const Args &...args) {
  const auto lock = LockCache();
#if DNNL_VERSION_MAJOR >= 3
  return {Engine(), args..., Attributes()};
#else
  return {typename Primitive::desc(args...), Attributes(), Engine()};
#endif
}

template <typename Primitive, typename Forward, typename... Args>
typename Primitive::primitive_desc DescribeBackward(const Forward &forward, const Args &...args) {
  const auto lock = LockCache();
#if DNNL_VERSION_MAJOR >= 3
  return {Engine(), args..., forward, Attributes()};
#else
  return {typename Primitive::desc(args...), Attributes(), Engine(), forward};
#endif
}

#if DNNL_VERSION_MAJOR >= 3
using PoolingPrimitive = dnnl::pooling_forward;
using PoolingBackward = dnnl::pooling_backward;
#else
using PoolingPrimitive = dnnl::pooling_v2_forward;
using PoolingBackward = dnnl::pooling_v2_backward;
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

  /// A primitive has its work split already, and so is made again for another number of threads.
  std::function<void()> make;
  int64_t threads = 0;

  bool Set(std::function<void()> recipe) try {
    make = std::move(recipe);
    threads = 0;
    const ThreadCount granted(0);
    FitThreads();
    return true;
  } catch (const dnnl::error &) {
    return false;
  }

  template <typename Primitive, typename... Args>
  bool Set(const memory::desc &weights, const Args &...args) {
    return Set([=, this] { Adopt<Primitive>(Describe<Primitive>(args...), weights); });
  }

  void FitThreads() {
    if (threads == ThreadLimit()) return;
    make();
    threads = ThreadLimit();
  }

  template <typename Primitive>
  void Adopt(const typename Primitive::primitive_desc &description, const memory::desc &weights = {}) {
    primitive = Create<Primitive>(description);
    arguments.clear();
    const auto add = [&](int argument) {
      const memory::desc layout = description.query_md(dnnl::query::exec_arg_md, argument);
      if (layout.get_size() != 0) arguments.emplace(argument, memory(layout, Engine(), DNNL_MEMORY_NONE));
    };
    std::ranges::for_each(kRoles, add);
    add(DNNL_ARG_SCRATCHPAD);
    scratch_bytes = description.scratchpad_desc().get_size();
    const bool writes_weights = std::same_as<Primitive, dnnl::convolution_backward_weights>;
    const memory::desc wanted =
      description.query_md(writes_weights ? dnnl::query::diff_weights_md : dnnl::query::weights_md);
    if (wanted != packed_layout || weights != given_layout) packed_from = {};
    given_layout = weights;
    packed_layout = wanted;
  }

  void Point(int argument, void *data) const { arguments.at(argument).set_data_handle(data); }

  void PointAtScratch(int argument, kernels::Environment &environment) const {
    const auto bytes = static_cast<int64_t>(arguments.at(argument).get_desc().get_size());
    Point(argument, environment.Scratch<std::byte>(bytes).data());
  }

  void Execute(kernels::Environment &environment) const {
    if (scratch_bytes != 0) PointAtScratch(DNNL_ARG_SCRATCHPAD, environment);
    primitive.execute(stream, arguments);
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
    Create<dnnl::reorder>(from, to).execute(stream, from, to);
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

bool DnnlOp::SetMatMul(int64_t rows, const Array &weights) {
  if (!HasPositiveStrides(weights)) return false;
  const memory::desc given(Dims(weights.shape()), kFloat, Dims(weights.strides()));
  const auto matrix = [rows](int64_t columns) { return memory::desc({rows, columns}, kFloat, Tag::ab); };
  return state_->Set<dnnl::matmul>(given, matrix(weights.shape()[0]), AnyLayout(given), matrix(weights.shape()[1]));
}

bool DnnlOp::SetConvolutionGradient(const kernels::Call &call, const kernels::WindowGeometry &geometry,
                                    bool of_weights) {
  const Array bank = of_weights ? Array(kNumberTypeFloat32, call.In(1).shape()) : call.In(1);
  if (!IsModerate(geometry) || !HasPositiveStrides(bank)) return false;
  const memory::desc weights = FilterBank(bank, call.Attr<int64_t>("group"), false);
  const auto set = [&](const auto &...args) {
    return state_->Set([=, state = state_.get()] {
      const auto forward = Describe<dnnl::convolution_forward>(kTraining, args...);
      using OfWeights = dnnl::convolution_backward_weights;
      using OfData = dnnl::convolution_backward_data;
      of_weights ? state->Adopt<OfWeights>(DescribeBackward<OfWeights>(forward, args...), weights)
                 : state->Adopt<OfData>(DescribeBackward<OfData>(forward, args...), weights);
    });
  };
  return set(dnnl::algorithm::convolution_direct, Image(call.In(0)), AnyLayout(weights), Image(call.In(2)),
             Dims(geometry.strides), Gaps(geometry), Dims(geometry.pads_before), Overhangs(geometry, true));
}

bool DnnlOp::SetAveragePoolingGradient(const kernels::Call &call, const kernels::WindowGeometry &geometry) {
  if (!IsModerate(geometry) || !AllWindowsMeetImage(geometry)) return false;
  const bool with_padding = call.Flag("count_include_pad");
  for (size_t axis = 0; axis < geometry.rank(); ++axis) {
    // oneDNN would count what ceil mode adds as padding.
    if (with_padding && geometry.Overhang(axis) > geometry.pads_after[axis]) return false;
  }
  const auto set = [&](const auto &...args) {
    return state_->Set([=, state = state_.get()] {
      state->Adopt<PoolingBackward>(
        DescribeBackward<PoolingBackward>(Describe<PoolingPrimitive>(kTraining, args...), args...));
    });
  };
  return set(with_padding ? dnnl::algorithm::pooling_avg_include_padding : dnnl::algorithm::pooling_avg_exclude_padding,
             Image(call.In(0)), Image(call.In(1)), Dims(geometry.strides), Dims(geometry.kernel), Gaps(geometry),
             Dims(geometry.pads_before), Overhangs(geometry, true));
}

void DnnlOp::Run(const Array &source, const Array *weights, const Array *bias, const Array &destination,
                 kernels::Environment &environment) const {
  absl::InlinedVector<Argument, 4> arguments = {{Role::kSource, &source}, {Role::kDestination, &destination}};
  if (weights != nullptr) arguments.emplace_back(Role::kWeights, weights);
  if (bias != nullptr) arguments.emplace_back(Role::kBias, bias);
  Run(arguments, environment);
}

void DnnlOp::Run(std::span<const Argument> arguments, kernels::Environment &environment) const try {
  const ThreadCount granted(0);
  State &state = *state_;
  state.FitThreads();
  const Array *to_unpack = nullptr;
  for (const auto &[role, array] : arguments) {
    const int argument = kRoles.at(static_cast<size_t>(role));
    if (role == Role::kWeightsGradient && state.packed_layout != state.given_layout) {
      state.PointAtScratch(argument, environment);
      to_unpack = array;
    } else {
      state.Point(argument, role == Role::kWeights ? state.Packed(*array, environment) : array->bytes());
    }
  }
  state.Execute(environment);
  if (to_unpack == nullptr) return;
  memory &packed = state.arguments.at(DNNL_ARG_DIFF_WEIGHTS);
  memory plain(state.given_layout, Engine(), to_unpack->bytes());
  Create<dnnl::reorder>(packed, plain).execute(state.stream, packed, plain);
} catch (const dnnl::error &error) {
  throw AllocationError(fmt::format("oneDNN failed: {}", error.what()));
}

bool MultiplyLarge(const Array &a, const Array &b, const Array &product) {
  const auto has_rows = [](const Array &m) { return m.strides()[1] == 1 && m.strides()[0] >= m.shape()[1]; };
  const auto has_columns = [](const Array &m) { return m.strides()[0] == 1 && m.strides()[1] >= m.shape()[0]; };
  for (const Array *matrix : {&a, &b, &product}) {
    if (!has_rows(*matrix) && !has_columns(*matrix)) return false;
  }
  if (!has_rows(product)) {
    constexpr std::array<int64_t, 2> kSwap = {1, 0};
    return MultiplyLarge(b.Transposed(kSwap), a.Transposed(kSwap), product.Transposed(kSwap));
  }
  const auto lead = [&](const Array &m) { return m.strides()[has_rows(m) ? 0 : 1]; };
  const ThreadCount granted(0);
  return dnnl_sgemm(has_rows(a) ? 'N' : 'T', has_rows(b) ? 'N' : 'T', product.shape()[0], product.shape()[1],
                    a.shape()[1], 1, a.data<float>(), lead(a), b.data<float>(), lead(b), 0, product.data<float>(),
                    lead(product)) == dnnl_success;
}

}  // namespace mindspore::runtime
