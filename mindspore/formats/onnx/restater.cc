#include "formats/onnx/restater.h"

#include "formats/onnx/container_types.h"
#include "formats/onnx/dtypes.h"
#include "symbolic/parse.h"

namespace mindspore::onnx {

Restater::Restater(const ImportedModel &model, Labels kept) : sizes_(*model.input_types), kept_(kept) {}

proto::ValueInfo Restater::Restated(proto::ValueInfo info, const abstract::AbstractTensor &type) {
  // Inference takes a sparse tensor for the dense one that it stands for.
  if (info.type().has_sparse_tensor_type()) return info;
  if (!info.type().has_tensor_type()) info.clear_type();
  proto::TensorType &stated = *info.mutable_type()->mutable_tensor_type();
  stated.set_elem_type(ToOnnxDType(type.dtype()));
  if (!type.has_rank()) return info;
  proto::Shape &shape = *stated.mutable_shape();
  if (shape.dim_size() != std::ssize(type.dims())) shape.clear_dim();
  for (int axis = 0; const Dim size : type.dims()) {
    proto::Dimension &dim = axis < shape.dim_size() ? *shape.mutable_dim(axis) : *shape.add_dim();
    ++axis;
    if (Keeps(dim.dim_param(), size)) continue;
    size.is_static() ? dim.set_dim_value(size.value()) : dim.set_dim_param(Spelling(size));
  }
  return info;
}

proto::ValueInfo Restater::Restated(proto::ValueInfo info, const abstract::AbstractContainer &type) {
  StateType(*info.mutable_type(), type, [this](Dim size) { return Spelling(size); });
  return info;
}

bool Restater::Keeps(const std::string &label, Dim size) {
  if (label.empty() || label == "?" || label == "-1" || (kept_ == Labels::kOfUnknownSizes && !size.depends_on_data()))
    return false;
  if (const std::optional<Dim> meant = sizes_.Lookup(label)) return *meant == size && !size.is_static();
  // Equal names say that sizes are equal, so a name stays for one size only, and none that stands for another already.
  bool is_taken = sizes_.WasOnInput(label);
  symbolic::ParseDim(label, [&](std::string_view name) {
    is_taken |= sizes_.context()->FindSymbol(name).has_value() || sizes_.WasOnInput(name);
    return Dim(1);
  });
  if (is_taken || (labelled_.try_emplace(label, size).first->second != size && kept_ != Labels::kAll)) return false;
  sizes_.context()->Reserve(label);
  if (size.depends_on_data() && labelled_.at(label) == size) spellings_.try_emplace(size, label);
  return true;
}

const std::string &Restater::Spelling(Dim size) {
  std::string &text = spellings_[size];
  if (text.empty()) text = sizes_.Spell(size);
  return text;
}

}  // namespace mindspore::onnx
