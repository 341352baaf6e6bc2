#include "custom_op.h"

#include "interpreter.h"
#include "kernels/copy.h"
#include "kernels/registry.h"
#include "ops/inference.h"
#include "ops/registry.h"
#include "values.h"

namespace mindspore {
namespace {

constexpr auto kName = "python.Custom";

void InferCustom(ops::Inference &op) {
  const auto dtypes = op.Attr<std::vector<std::string>>("dtypes");
  op.Check(dtypes.size() == op.result_count() && dtypes.size() <= op.size(), "each result needs a dtype and a shape");
  for (size_t i = 0; i < dtypes.size(); ++i) {
    op.SetDType(i, DTypeNamed(dtypes[i]));
    const std::optional<DimVector> sizes = op.Sizes(i);
    if (!sizes) continue;
    for (const Dim size : *sizes) op.Require(ops::Ge(size, 0), "the rule gives the negative size {}", size);
    op.SetShape(i, *sizes);
  }
}

class PythonKernel final : public kernels::Kernel {
 public:
  explicit PythonKernel(kernels::Call call) : Kernel(std::move(call)) {
    WithPython([this] {
      const py::object function =
        py::module_::import("primir.ops.custom").attr("_kernel_for")(this->call().Attr<int64_t>("kernel"));
      function_ = {new py::object(function), [](const py::object *held) { WithPython([held] { delete held; }); }};
    });
  }

 private:
  /// The function gets copies, since it may keep them, and checks its own results against the shapes.
  void Run() const override {
    WithPython([this] {
      py::list operands;
      for (const kernels::Array *input : call().inputs) operands.append(ToNumPy(kernels::Duplicate(*input)));
      const py::list results = OrHang([&] {
        PyObject *given = PyObject_CallOneArg(function_->ptr(), operands.ptr());
        if (given == nullptr) throw py::error_already_set();
        return py::reinterpret_steal<py::object>(given);
      });
      for (size_t i = 0; i < results.size(); ++i) kernels::Copy(ViewOf(results[i].cast<py::array>()), call().Out(i));
    });
  }

  std::shared_ptr<const py::object> function_;
};

}  // namespace

void RegisterCustomOp() {
  using Kind = ops::AttrDef::Kind;
  ops::RegisterOp({
    .name = kName,
    .operands = {{.name = "operands", .arity = ops::Arity::kVariadic}},
    .results = {{.name = "results", .arity = ops::Arity::kVariadic}},
    .attrs = {{.name = "dtypes", .kind = Kind::kStrings, .required = true}, {.name = "kernel", .required = true}},
    .unranked = true,
    .impure = true,
    .rule = InferCustom,
  });
  kernels::RegisterKernel({.op = kName, .dtypes = TypeSet::All(), .make = [](kernels::Call call) {
                             return std::make_unique<PythonKernel>(std::move(call));
                           }});
}

}  // namespace mindspore
