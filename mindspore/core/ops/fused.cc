#include "ops/fused.h"

#include <algorithm>
#include <numeric>

#include "ops/primitive_c.h"

namespace mindspore::ops {

AttrMap SharedAttrs(const BoundOp &op, std::string_view inner) {
  AttrMap attrs;
  for (const AttrDef &attr : PrimitiveC(inner).def().attrs) {
    if (op.HasAttr(attr.name)) attrs.emplace(attr.name, op.Attr<ValuePtr>(attr.name));
  }
  return attrs;
}

std::vector<int64_t> FusedMatMulAxes(const BoundOp &op, size_t i, size_t rank) {
  std::vector<int64_t> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  if (rank < 2) return axes;
  if (op.Attr<bool>(i == 0 ? "transBatchA" : "transBatchB"))
    std::rotate(axes.begin(), axes.begin() + 1, axes.end() - 1);
  if (op.Attr<bool>(i == 0 ? "transA" : "transB")) std::swap(axes[rank - 2], axes.back());
  return axes;
}

bool IsPlainCausalConv(const BoundOp &op) {
  const auto is_unset = [&](std::string_view name) { return op.Attr<int64_t>(name) == 0; };
  return op.Attr<int64_t>("ndim") == 1 && op.Attr<int64_t>("state_channels_last") == -1 && is_unset("state_window") &&
         is_unset("state_length") && is_unset("state_update_capacity") && is_unset("input_channels") &&
         is_unset("input_channel_offset");
}

}  // namespace mindspore::ops
