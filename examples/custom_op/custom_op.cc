// Adds an op to primir from outside: (x, y) -> (x + 1, y + 2). It is evaluated on its own, and then in a graph.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <exception>

#include "abstract/type_spec.h"
#include "ir/func_graph.h"
#include "kernels/eager.h"
#include "ops/primitive_c.h"
#include "ops/registry.h"
#include "runtime/executable.h"

namespace {

namespace ms = mindspore;
using ms::kernels::Array;

/// Calls `visit` with a null pointer to the C++ type of `dtype`, if that is among `Ts`.
template <typename... Ts>
void WithType(ms::TypeId dtype, const auto &visit) {
  ((dtype == ms::kernels::kDTypeOf<Ts> ? visit(static_cast<Ts *>(nullptr)) : void()), ...);
}

/// A dense kernel gets contiguous arrays, and float32 in place of float16 and bfloat16.
void AddOneAndTwo(const ms::kernels::Call &call) {
  for (const int i : {0, 1}) {
    const Array &input = call.In(i);
    WithType<float, double, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>(
      input.dtype(), [&]<typename T>(T * /*type*/) {
        // Unsigned sums wrap around, where signed ones would overflow.
        using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
        std::transform(input.data<T>(), input.data<T>() + input.size(), call.Out(i).data<T>(),
                       [i](T value) { return static_cast<T>(static_cast<Sum>(value) + i + 1); });
      });
  }
}

void Register() {
  constexpr ms::TypeSet kNumbers = ms::kFloatTypes | ms::kIntegerTypes;
  // Without a rule, each result has the shape of its operand.
  ms::ops::RegisterOp({.name = "testop2i2o",
                       .synonyms = {"TestOp2i2o"},
                       .doc = "`(x + 1, y + 2)`.",
                       .operands = {{"x", kNumbers}, {"y", kNumbers}},
                       .results = {{"p"}, {"q"}},
                       .same_dtype = true,
                       .in_place = true});
  ms::kernels::RegisterKernel(
    {.op = "testop2i2o", .dtypes = kNumbers, .make = ms::kernels::DenseKernel(AddOneAndTwo), .elementwise = true});
}

void Show(std::string_view title, const std::vector<Array> &arrays) {
  fmt::print("{}:", title);
  for (const Array &array : arrays)
    fmt::print(" {} {{{}}}", array.ToString(), fmt::join(array.ToVector<double>(), ", "));
  fmt::print("\n");
}

void EvaluateEagerly() {
  const Array x = Array::Of<float>({2}, {0.5, 1.5});
  const Array y = Array::Of<int32_t>({3}, {10, 20, 30});
  Show("by name", ms::kernels::Evaluate("testop2i2o", {x, y}));
  Show("by synonym", ms::kernels::Evaluate("TestOp2i2o", {x, y}));
  ms::kernels::Evaluate("testop2i2o", {x, y}, {}, {.in_place = true});
  Show("in place", {x, y});
}

/// `(x + 1) * (y + 2)`, compiled once for every length.
void RunInGraph() {
  const ms::symbolic::ContextPtr symbols = ms::symbolic::Context::Create();
  const auto graph = std::make_shared<ms::FuncGraph>();
  const auto input = [&](const std::string &name) {
    ms::ParameterPtr parameter = graph->add_parameter();
    parameter->set_name(name);
    parameter->set_abstract(ms::abstract::ParseTypeSpec("f32[n]", *symbols));
    return parameter;
  };
  const auto apply = [&](std::string_view op, const ms::AnfNodePtrList &operands) {
    return graph->NewCNode(std::make_shared<ms::ops::PrimitiveC>(op), operands);
  };
  const ms::CNodePtr pair = apply("TestOp2i2o", {input("x"), input("y")});
  const auto item = [&](int index) { return apply("TupleGetItem", {pair, ms::NewValueNode(index)}); };
  graph->set_output(apply("Mul", {item(0), item(1)}));

  ms::runtime::Executable executable(graph);
  for (const Array &values : {Array::Of<float>({2}, {1, 2}), Array::Of<float>({3}, {3, 4, 5})}) {
    Show("in a graph", executable.Run({{"x", values}, {"y", values}}));
  }
}

}  // namespace

int main() {
  try {
    Register();
    EvaluateEagerly();
    RunInGraph();
  } catch (const std::exception &error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
