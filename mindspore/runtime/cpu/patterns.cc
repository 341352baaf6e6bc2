// The one kernel that needs RE2. It is here so that checking a model does not load that library.

#include <re2/re2.h>

#include "kernels/loop_nest.h"
#include "kernels/strings.h"
#include "runtime/cpu/families.h"
#include "utils/text.h"

namespace mindspore::runtime {
namespace {

class FullMatchKernel final : public kernels::Kernel {
 public:
  explicit FullMatchKernel(kernels::Call given)
      : Kernel(std::move(given)),
        pattern_(call().op().HasAttr("pattern") ? call().Attr<std::string>("pattern") : "", RE2::Quiet) {
    if (!pattern_.ok()) throw ValueError("the pattern is not valid: " + Escaped(pattern_.error()));
  }

 private:
  void Run() const override {
    kernels::ForEachRow({&call().Out(), &call().In(0)}, nullptr, [this](const kernels::Row &row) {
      for (int64_t i = 0; i < row.length; ++i) {
        row.at<bool>(0, i) = RE2::FullMatch(kernels::TextOf(row.at<kernels::StringElement>(1, i)), pattern_);
      }
    });
  }

  RE2 pattern_;
};

}  // namespace

kernels::KernelDef FullMatchKernelDef() {
  return {.op = "onnx.RegexFullMatch", .dtypes = kernels::kStringType, .make = [](kernels::Call call) {
            return std::make_unique<FullMatchKernel>(std::move(call));
          }};
}

}  // namespace mindspore::runtime
