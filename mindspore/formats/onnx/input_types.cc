#include "formats/onnx/input_types.h"

#include <algorithm>

#include "abstract/containers.h"
#include "abstract/type_spec.h"
#include "formats/onnx/container_types.h"
#include "formats/onnx/dtypes.h"
#include "utils/text.h"

namespace mindspore::onnx {
namespace {

using abstract::AbstractTensor;

constexpr size_t kMaxUnknownFormula = 64;

std::string NameList(std::vector<std::string> names) {
  constexpr size_t kMaxShown = 12;
  const bool cut = names.size() > kMaxShown;
  names.resize(std::min(names.size(), kMaxShown));
  return names.empty() ? "none" : JoinText(names, ", ", Escaped) + (cut ? ", ..." : "");
}

void CheckDeclaredShape(const proto::Shape &shape) {
  if (shape.dim_size() > static_cast<int>(abstract::kMaxRank)) {
    throw ValueError(fmt::format("a rank of {} is above the limit of {}", shape.dim_size(), abstract::kMaxRank));
  }
  for (int axis = 0; axis < shape.dim_size(); ++axis) {
    const int64_t size = shape.dim(axis).dim_value();
    if (size < -1) throw ValueError(fmt::format("axis {} has the size {}", axis, size));
  }
}

/// The caller's type for each input that has one.
absl::flat_hash_map<std::string, std::string> SpecsByName(const std::vector<proto::ValueInfo> &declared,
                                                          const absl::flat_hash_set<std::string_view> &optional,
                                                          const std::vector<InputSpec> &specs) {
  std::vector<std::string> required;
  absl::flat_hash_set<std::string_view> names;
  for (const proto::ValueInfo &input : declared) {
    names.insert(input.name());
    if (!optional.contains(input.name())) required.push_back(input.name());
  }
  absl::flat_hash_map<std::string, std::string> by_name;
  size_t position = 0;
  for (const InputSpec &spec : specs) {
    if (spec.name.empty() && position == required.size()) {
      throw UsageError(fmt::format("there are more types than inputs; the model's inputs are: {}", NameList(required)));
    }
    const std::string &name = spec.name.empty() ? required[position++] : spec.name;
    if (!names.contains(name)) {
      throw UsageError(
        fmt::format("there is no input called '{}'; the model's inputs are: {}", Escaped(name), NameList(required)));
    }
    if (!by_name.emplace(name, spec.type).second) {
      throw UsageError(fmt::format("the input '{}' is given two types", Escaped(name)));
    }
  }
  return by_name;
}

}  // namespace

InputTypes::InputTypes(const std::vector<proto::ValueInfo> &declared,
                       const absl::flat_hash_set<std::string_view> &optional, const std::vector<std::string> &reserved,
                       const LoadOptions &options, const std::vector<std::string> &symbols)
    : bindings_(options.dims),
      plain_names_(symbols.begin(), symbols.end()),
      inputs_(declared.size()),
      reads_labels_(options.reads_labels) {
  for (const auto &[name, size] : bindings_) {
    if (size < 0) throw UsageError(fmt::format("the size {} cannot be {}", Escaped(name), size));
  }
  const auto specs = SpecsByName(declared, optional, options.inputs);
  for (const std::string &name : reserved) context_->Reserve(name);
  for (const proto::ValueInfo &input : declared) {
    const bool is_sequence = WithoutOptional(input.type()).has_sequence_type();
    for (const proto::Dimension &dim : InnerTensor(input.type()).shape().dim()) {
      context_->Reserve(dim.dim_param());
      labels_.insert(dim.dim_param());
      if (!is_sequence && symbolic::IsSymbolName(dim.dim_param())) plain_names_.insert(dim.dim_param());
    }
  }
  // The caller's types go first, so that no name made up for an unnamed size can be one of theirs.
  for (size_t i = 0; i < declared.size(); ++i) {
    if (const auto spec = specs.find(declared[i].name()); spec != specs.end())
      inputs_[i] = FromSpec(spec->first, spec->second);
  }
  for (size_t i = 0; i < declared.size(); ++i) {
    if (inputs_[i].type == nullptr) inputs_[i] = FromFile(declared[i]);
  }
}

symbolic::Bindings InputTypes::UnusedBindings() const {
  symbolic::Bindings unused = bindings_;
  std::erase_if(unused, [this](const auto &entry) { return sizes_.contains(entry.first); });
  return unused;
}

void InputTypes::RefuseBinding(std::string_view name) const {
  std::vector<std::string> names;
  for (const auto &[known, dim] : sizes_) names.push_back(known);
  std::ranges::sort(names);
  throw UsageError(
    fmt::format("no input has a size called '{}'; the model's sizes are: {}", Escaped(name), NameList(names)));
}

std::optional<Dim> InputTypes::Lookup(std::string_view text) const {
  const auto named = [this](std::string_view name) -> std::optional<Dim> {
    const auto found = sizes_.find(std::string(name));
    return found != sizes_.end() ? std::optional(found->second) : std::nullopt;
  };
  const std::optional<Dim> whole = named(text);
  return whole ? whole : symbolic::ParseDim(text, named);
}

std::string InputTypes::Spell(Dim dim) const {
  const auto odd = odd_names_.find(dim);
  if (odd != odd_names_.end()) return odd->second;
  std::string text = dim.ToString();
  if (!dim.depends_on_data() || text.size() <= kMaxUnknownFormula) return text;
  // No reader can evaluate a formula over fresh symbols, so a long one says no more than a name of its own.
  return odd_names_[dim] = context_->Fresh().ToString();
}

InputTypes::Input InputTypes::FromFile(const proto::ValueInfo &declared) {
  Input input{.name = declared.name(), .type = AbstractTensor::Unknown()};
  used_binding_ = false;
  try {
    CheckDeclaredShape(InnerTensor(declared.type()).shape());
    input.type = TypeFrom(declared.type(), input);
    input.differs_from_file |= used_binding_;
  } catch (const ValueError &error) {
    input.fault = error.what();
  }
  return input;
}

AbstractBasePtr InputTypes::TypeFrom(const proto::Type &declared, Input &input) {
  if (declared.has_tensor_type()) return TensorFrom(declared.tensor_type(), input);
  if (declared.has_sequence_type()) return SequenceFrom(declared.sequence_type().elem_type(), input);
  if (declared.has_map_type()) {
    return std::make_shared<abstract::AbstractMap>(FromOnnxDType(declared.map_type().key_type()),
                                                   FromOnnxDType(InnerTensor(declared).elem_type()));
  }
  const proto::Type &element = WithoutOptional(declared);
  if (!element.has_tensor_type() && !element.sequence_type().elem_type().has_tensor_type()) {
    return AbstractTensor::Unknown();
  }
  return std::make_shared<abstract::AbstractOptional>(TypeFrom(element, input), std::nullopt);
}

AbstractBasePtr InputTypes::TensorFrom(const proto::TensorType &declared, Input &input) {
  DimVector dims;
  for (const proto::Dimension &dim : declared.shape().dim()) {
    const std::string &text = dim.dim_param();
    if (dim.has_dim_value() && dim.dim_value() >= 0) {
      dims.push_back(dim.dim_value());
    } else if (text.empty() || text == "?" || text == "-1") {
      dims.push_back(Unnamed(input.name, dims.size()));
      input.differs_from_file = true;
    } else {
      const std::optional<Dim> formula = Formula(text);
      dims.push_back(formula ? *formula : Declare(text));
      if (!reads_labels_ && !dims.back().is_static()) dims.back() = Unnamed(input.name, dims.size() - 1);
    }
    if (dims.back().is_static() && dims.back().value() < 0) {
      throw ValueError(fmt::format("the size {} of axis {} comes to {}", Escaped(text), dims.size() - 1, dims.back()));
    }
  }
  return std::make_shared<AbstractTensor>(
    FromOnnxDType(declared.elem_type()), declared.has_shape() ? abstract::Shape(dims) : abstract::Shape::UnknownRank());
}

AbstractBasePtr InputTypes::SequenceFrom(const proto::Type &item, const Input &input) {
  if (!item.has_tensor_type() && !item.has_map_type()) return AbstractTensor::Unknown();
  const Dim length = Declare(context_->UnusedName(input.name + "_length"));
  const TypeId dtype = FromOnnxDType(InnerTensor(item).elem_type());
  if (item.has_map_type()) {
    return std::make_shared<abstract::AbstractMapSequence>(FromOnnxDType(item.map_type().key_type()), dtype, length);
  }
  abstract::AbstractTensorSequence::Axes axes;
  if (item.tensor_type().has_shape()) {
    axes.emplace();
    // A name that only sequences use stands for another size in each tensor, as in a batch of images [H, W, 3].
    for (const proto::Dimension &dim : item.tensor_type().shape().dim()) {
      const std::optional<Dim> size = dim.has_dim_value()                   ? Dim(dim.dim_value())
                                      : bindings_.contains(dim.dim_param()) ? Declare(dim.dim_param())
                                                                            : Formula(dim.dim_param());
      axes->push_back({.size = size && size->is_static() && size->value() < 0 ? std::nullopt : size});
    }
  }
  return std::make_shared<abstract::AbstractTensorSequence>(dtype, length, std::move(axes));
}

std::optional<Dim> InputTypes::Formula(const std::string &text) {
  // A text is a formula only if all its names are sizes of inputs, so `batch-size` stays one name.
  size_t names = 0;
  const std::optional<Dim> formula = symbolic::ParseDim(text, [&](std::string_view name) {
    ++names;
    return plain_names_.contains(std::string(name)) ? std::optional(Declare(name)) : std::nullopt;
  });
  return names > 0 ? formula : std::nullopt;
}

InputTypes::Input InputTypes::FromSpec(const std::string &name, const std::string &spec) {
  const auto type = abstract::ParseTypeSpec(
    spec, [this](std::string_view size) { return Declare(size); }, [&](size_t axis) { return Unnamed(name, axis); });
  return {.name = name, .type = type, .differs_from_file = true};
}

Dim InputTypes::Declare(std::string_view name) {
  const auto known = sizes_.find(std::string(name));
  const Dim size = known != sizes_.end() ? known->second : NewSize(name);
  sizes_.try_emplace(std::string(name), size);
  used_binding_ |= size.is_static();
  return size;
}

Dim InputTypes::NewSize(std::string_view name) {
  context_->Reserve(name);
  if (const auto bound = bindings_.find(name); bound != bindings_.end()) return bound->second;
  if (symbolic::IsSymbolName(name)) return context_->Symbol(name);
  const Dim size = Declare(context_->UnusedName(name));
  if (!size.is_static()) odd_names_.emplace(size, name);
  return size;
}

Dim InputTypes::Unnamed(std::string_view input, size_t axis) {
  return Declare(context_->UnusedName(fmt::format("{}_dim{}", input, axis)));
}

}  // namespace mindspore::onnx
