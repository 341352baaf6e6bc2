#include "formats/onnx/simplify/declarations.h"

#include "formats/onnx/dtypes.h"

namespace mindspore::onnx::simplify {
namespace {

const Type *TypeIn(const Graph &graph, const proto::ValueInfo &info) {
  const auto found = graph.types.find(info.name());
  return found != graph.types.end() ? &found->second : nullptr;
}

bool Contradicts(const proto::ValueInfo &info, const Type &type) {
  if (!info.type().has_tensor_type()) return false;
  const proto::TensorType &declared = info.type().tensor_type();
  if (FromOnnxDType(declared.elem_type()) != type.dtype) return true;
  const auto fits = [](const proto::Dimension &dim, Dim size) {
    return !dim.has_dim_value() || dim.dim_value() < 0 || !size.is_static() || dim.dim_value() == size.value();
  };
  return declared.has_shape() && type.dims && !std::ranges::equal(declared.shape().dim(), *type.dims, fits);
}

/// A declaration does not grow, since the branches of early opsets must not show that they differ.
void Loosen(proto::ValueInfo &info, const Type *type) {
  if (!info.has_type()) return;
  const proto::ValueInfo before = info;
  ClearDims(*info.mutable_type(), proto::Dimension::kDimValue);
  if (type == nullptr || !info.type().has_tensor_type()) return;
  proto::TensorType &declared = *info.mutable_type()->mutable_tensor_type();
  declared.set_elem_type(ToOnnxDType(type->dtype));
  if (!type->dims || !declared.has_shape()) return;
  if (declared.shape().dim_size() != std::ssize(*type->dims)) return Restate(info, *type, Numbers::kUnlessProved);
  for (int i = 0; i < declared.shape().dim_size(); ++i) {
    const Dim size = (*type->dims)[i];
    if (size.is_static() && before.type().tensor_type().shape().dim(i).has_dim_value()) {
      declared.mutable_shape()->mutable_dim(i)->set_dim_value(size.value());
    }
  }
}

}  // namespace

void ClearDims(proto::Type &type, proto::Dimension::ValueCase kind) {
  if (type.has_sequence_type()) ClearDims(*type.mutable_sequence_type()->mutable_elem_type(), kind);
  if (type.has_optional_type()) ClearDims(*type.mutable_optional_type()->mutable_elem_type(), kind);
  if (!type.tensor_type().has_shape()) return;
  for (proto::Dimension &dim : *type.mutable_tensor_type()->mutable_shape()->mutable_dim()) {
    if (dim.value_case() == kind) dim.clear_value();
  }
}

void Restate(proto::ValueInfo &info, const Type &type, Numbers numbers) {
  if (info.has_type() && !info.type().has_tensor_type()) return;
  proto::TensorType &declared = *info.mutable_type()->mutable_tensor_type();
  declared.set_elem_type(ToOnnxDType(type.dtype));
  if (!type.dims) return;
  proto::Shape &shape = *declared.mutable_shape();
  if (shape.dim_size() != std::ssize(*type.dims)) shape.clear_dim();
  for (int i = 0; i < std::ssize(*type.dims); ++i) {
    proto::Dimension &dim = i < shape.dim_size() ? *shape.mutable_dim(i) : *shape.add_dim();
    if (const Dim size = (*type.dims)[i]; size.is_static()) {
      dim.set_dim_value(size.value());
    } else if (dim.has_dim_value() && numbers == Numbers::kUnlessProved) {
      dim.clear_value();
    }
  }
}

void StateFixedSizes(Graph &main) {
  for (auto *infos : {&main.outputs, &main.value_infos}) {
    for (proto::ValueInfo &info : *infos) {
      const Type *type = TypeIn(main, info);
      if (type != nullptr && info.type().tensor_type().has_shape()) Restate(info, *type, Numbers::kStay);
    }
  }
}

void RestateAll(Document &document) {
  ForEachGraph(document, [&](Graph &graph) {
    for (auto *infos : {&graph.inputs, &graph.outputs, &graph.value_infos}) {
      if (infos == &document.main.inputs) continue;
      for (proto::ValueInfo &info : *infos) Loosen(info, TypeIn(graph, info));
    }
  });
}

void MendFalseDeclarations(Document &document) {
  ForEachGraph(document, [](Graph &graph) {
    for (auto *infos : {&graph.outputs, &graph.value_infos}) {
      for (proto::ValueInfo &info : *infos) {
        const Type *type = TypeIn(graph, info);
        if (type != nullptr && Contradicts(info, *type)) Restate(info, *type, Numbers::kUnlessProved);
      }
    }
  });
}

}  // namespace mindspore::onnx::simplify
