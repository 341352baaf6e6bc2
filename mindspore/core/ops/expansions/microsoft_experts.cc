// Expansions of ONNX Runtime's mixtures of experts.

#include <limits>

#include "ops/expansions/microsoft.h"
#include "utils/text.h"

namespace mindspore::ops {
namespace {

/// Every token goes through each expert that any token has chosen, so a single token costs only its own.
class Mixture {
 public:
  explicit Mixture(Expansion &op) : op_(op), n_(op), quantized_(op.op().HasAttr("expert_weight_bits")) {}

  Ref Run() {
    RefuseIf(op_, op_.Flag("use_sparse_mixer"), "use_sparse_mixer");
    RefuseIf(op_, op_.Has(n_.Named("fc3_weights")), "fc3_weights");
    RefuseIf(op_, op_.Rank(0) < 2 || op_.Rank(1) != 2, "tokens or router_probs that are no matrices");
    const Ref best = op_.Op("onnx.TopK", {op_[1], op_.Ints({op_.Attr<int64_t>("k")})});
    const Ref chosen = op_.Item(best, 1);
    const Ref used = op_.Op("onnx.Unique", {chosen}, {{std::string(kResultCount), MakeValue<int64_t>(1)}});

    const Ref x = op_.Reshape(op_[0], {n_.Size(op_[1], 0), n_.Size(op_[0], op_.Rank(0) - 1)});
    const Ref y = Layer(Activation(Layer(x, "fc1", used)), "fc2", used);
    const Ref zero = op_.Number(0);
    const Ref shares = n_.Where(n_.Equal(n_.Unsqueeze(used, {1, 2}), chosen), Shares(chosen), zero);
    const Ref gates = op_.Reduce("ReduceSum", shares, op_.Ints({2}));
    // What an expert makes of a token that is not its own need not be finite.
    return op_.Reshape(n_.Sum(n_.Where(n_.Equal(gates, zero), zero, n_.Mul(y, gates)), 0), {n_.Shape(op_[0])});
  }

 private:
  /// The weights of each token's experts.
  Ref Shares(Ref chosen) const {
    const bool normalizes = op_.Flag("normalize_routing_weights");
    if (const size_t given = n_.Named("router_weights"); op_.Has(given)) {
      const Ref shares = n_.Elements(op_[given], chosen, 1);
      if (!normalizes) return shares;
      const Ref sum = op_.Reduce("ReduceSum", shares, op_.Ints({1}));
      return n_.Where(n_.Equal(sum, op_.Number(0)), sum, n_.Div(shares, sum));
    }
    // ONNX Runtime's kernel for quantised experts normalises whatever the attribute says.
    if (normalizes || quantized_) return op_.Op("Softmax", {n_.Elements(op_[1], chosen, 1)});
    return n_.Elements(op_.Op("Softmax", {op_[1]}), chosen, 1);
  }

  Ref Layer(Ref x, const std::string &name, Ref used) const {
    const size_t weights = n_.Named(name + "_weights");
    RefuseIf(op_, op_.Rank(weights) != 3, "weights that do not have rank 3");
    const Ref matrices = n_.Gather(op_[weights], used, 0);
    const Ref y = n_.MatMul(x, n_.Transpose(quantized_ ? Dequantized(matrices, name, used) : matrices, {0, 2, 1}));
    const size_t bias = n_.Named(name + "_bias");
    return op_.Has(bias) ? n_.Add(y, n_.Unsqueeze(n_.Gather(op_[bias], used, 0), {1})) : y;
  }

  Ref Dequantized(Ref bytes, const std::string &name, Ref used) const {
    const auto bits = n_.AttrOr(name + "_expert_weight_bits", op_.Attr<int64_t>("expert_weight_bits"));
    const size_t scales = n_.Named(name + "_scales");
    RefuseIf(op_, op_.op().StringAttr("quant_type") != "int" || (bits != 2 && bits != 4 && bits != 8),
             "weights other than integers of 2, 4 or 8 bits");
    RefuseIf(op_, op_.Attr<int64_t>("weights_prepacked") == 1, "weights_prepacked");
    RefuseIf(op_, !op_.Has(scales) || (op_.Rank(scales) != 2 && op_.Rank(scales) != 3),
             "scales of a rank other than 2 or 3");
    // There is a scale for each row, or for each of its blocks.
    const int64_t rank = op_.Rank(scales);
    const auto by_block = [&](Ref table) {
      return op_.Cast(rank == 2 ? n_.Unsqueeze(table, {2, 3}) : n_.Unsqueeze(table, {3}), op_.DType(0));
    };
    const Ref scale = by_block(n_.Gather(op_[scales], used, 0));
    Ref zero_point = op_.Number(1 << (bits - 1));
    if (const size_t given = n_.Named(name + "_zero_points"); op_.Has(given)) {
      const Ref all = n_.Unpacked(n_.Gather(op_[given], used, 0), rank, bits);
      zero_point = by_block(n_.First(all, rank - 1, n_.Size(op_[scales], rank - 1)));
    }
    const Ref codes = op_.Cast(n_.Unpacked(bytes, 3, bits), op_.DType(0));
    const Ref count = n_.Size(scale, 2);
    const Ref blocks = op_.Reshape(codes, {op_.Sizes(codes, 0, 2), count, n_.Div(n_.Size(codes, 2), count)});
    return op_.Reshape(n_.Mul(n_.Sub(blocks, zero_point), scale), {n_.Shape(codes)});
  }

  Ref Activation(Ref x) const {
    const std::string_view kind = op_.op().StringAttr("activation_type");
    if (kind == "identity") return x;
    if (kind == "relu") return op_.Op("ReLU", {x});
    if (kind == "gelu") return op_.Op("GeLU", {x});
    if (kind == "silu") return op_.Op("onnx.Swish", {x});
    RefuseIf(op_, kind != "swiglu", "the activation " + Escaped(kind));
    RefuseIf(op_, op_.Attr<int64_t>("swiglu_fusion") != 1, "a swiglu_fusion other than 1");
    RefuseIf(op_, op_.Flag("swiglu_limit_after_activation"), "swiglu_limit_after_activation");
    const auto alternate = [&](int64_t first) {
      return op_.Op("onnx.Slice", {x, op_.Ints({first}), n_.Size(x, 2), op_.Ints({2}), op_.Ints({2})});
    };
    const float limit = n_.AttrOr("swiglu_limit", std::numeric_limits<float>::infinity());
    const Ref gate = op_.Op("onnx.Swish", {n_.Min(alternate(0), op_.Number(limit))},
                            {{"alpha", op_.Attr<ValuePtr>("activation_alpha")}});
    const Ref linear = n_.Max(n_.Min(alternate(1), op_.Number(limit)), op_.Number(-limit));
    return n_.Mul(gate, n_.Add(linear, op_.Number(op_.Attr<float>("activation_beta"))));
  }

  Expansion &op_;
  Shorthand n_;
  bool quantized_;
};

}  // namespace

std::vector<Ref> ExpandMixtureOfExperts(Expansion &op) { return {Mixture(op).Run()}; }

}  // namespace mindspore::ops
