#include "formats/onnx/weight_mover.h"

#include <array>

#include "formats/onnx/dtypes.h"
#include "formats/onnx/wire.h"
#include "formats/weight_file.h"

namespace mindspore::onnx {
namespace {

using formats::Encoded;

enum class Holder : uint8_t { kModel, kTraining, kFunction, kGraph, kNode, kAttribute, kSparse, kInitializer, kTensor };

/// The fields through which a tensor can be reached.
struct TensorPath {
  Holder outer;
  int field;
  Holder inner;
};
constexpr auto kTensorPaths = std::to_array<TensorPath>({
  {Holder::kModel, proto::Model::kGraphFieldNumber, Holder::kGraph},
  {Holder::kModel, proto::Model::kTrainingInfoFieldNumber, Holder::kTraining},
  {Holder::kModel, proto::Model::kFunctionsFieldNumber, Holder::kFunction},
  {Holder::kTraining, proto::TrainingInfo::kInitializationFieldNumber, Holder::kGraph},
  {Holder::kTraining, proto::TrainingInfo::kAlgorithmFieldNumber, Holder::kGraph},
  {Holder::kFunction, proto::Function::kNodeFieldNumber, Holder::kNode},
  {Holder::kFunction, proto::Function::kAttributeProtoFieldNumber, Holder::kAttribute},
  {Holder::kGraph, proto::Graph::kNodeFieldNumber, Holder::kNode},
  {Holder::kGraph, proto::Graph::kInitializerFieldNumber, Holder::kInitializer},
  {Holder::kGraph, proto::Graph::kSparseInitializerFieldNumber, Holder::kSparse},
  {Holder::kNode, proto::Node::kAttributeFieldNumber, Holder::kAttribute},
  {Holder::kAttribute, proto::Attribute::kTFieldNumber, Holder::kTensor},
  {Holder::kAttribute, proto::Attribute::kTensorsFieldNumber, Holder::kTensor},
  {Holder::kAttribute, proto::Attribute::kGFieldNumber, Holder::kGraph},
  {Holder::kAttribute, proto::Attribute::kGraphsFieldNumber, Holder::kGraph},
  {Holder::kAttribute, proto::Attribute::kSparseTensorFieldNumber, Holder::kSparse},
  {Holder::kAttribute, proto::Attribute::kSparseTensorsFieldNumber, Holder::kSparse},
  {Holder::kSparse, proto::SparseTensor::kValuesFieldNumber, Holder::kTensor},
  {Holder::kSparse, proto::SparseTensor::kIndicesFieldNumber, Holder::kTensor},
});

std::optional<Holder> HolderAt(Holder outer, const Field &field, int depth) {
  constexpr int kMaxDepth = 200;
  if (depth > kMaxDepth) throw FileError("the model's graphs are nested too deep to be written");
  const auto *path = std::ranges::find_if(
    kTensorPaths, [&](const TensorPath &row) { return row.outer == outer && row.field == field.number(); });
  return path != kTensorPaths.end() ? std::optional(path->inner) : std::nullopt;
}

bool IsTensor(Holder kind) { return kind == Holder::kTensor || kind == Holder::kInitializer; }

/// The fields of a tensor that do not hold its data or say where that is.
std::string WithoutElements(std::string_view tensor) {
  using T = proto::Tensor;
  constexpr std::array<int, 8> kData = {
    T::kFloatDataFieldNumber,  T::kInt32DataFieldNumber,  T::kInt64DataFieldNumber,    T::kRawDataFieldNumber,
    T::kDoubleDataFieldNumber, T::kUint64DataFieldNumber, T::kExternalDataFieldNumber, T::kDataLocationFieldNumber};
  std::string kept;
  for (FieldReader reader(tensor); const Field *field = reader.Next();) {
    if (std::ranges::find(kData, field->number()) == kData.end()) kept += field->raw();
  }
  return kept;
}

void CollectFiles(std::string_view message, Holder kind, int depth, std::set<std::filesystem::path> &files) {
  for (FieldReader reader(message); const Field *field = reader.Next();) {
    if (IsTensor(kind) && field->number() == proto::Tensor::kExternalDataFieldNumber) {
      if (const auto entry = Parsed<proto::Entry>(field->bytes()); entry.key() == "location")
        files.emplace(entry.value());
    } else if (const std::optional<Holder> inner = HolderAt(kind, *field, depth)) {
      CollectFiles(field->bytes(), *inner, depth + 1, files);
    }
  }
}

class WeightMover {
 public:
  WeightMover(SourcePtr source, const NewWeights &changed) : source_(std::move(source)), changed_(changed) {}

  Encoded Embedded() { return Message(source_->bytes.view, Holder::kModel, 0); }

  /// Writes the weights. Their file's name follows from them, so the model is encoded before and after.
  Encoded External(formats::WeightFile &file) {
    file_ = &file;
    Embedded();
    location_ = file.Write();
    return Embedded();
  }

 private:
  Encoded Message(std::string_view message, Holder kind, int depth) {
    Encoded out;
    for (FieldReader reader(message); const Field *field = reader.Next();) {
      const std::optional<Holder> inner = HolderAt(kind, *field, depth);
      if (!inner) {
        out.Append(field->raw());
      } else if (const tensor::TensorPtr *values = NewValuesOf(*field, *inner, kind, depth)) {
        out.AddField(proto::Graph::kInitializerFieldNumber, Replaced(field->bytes(), *inner, *values));
      } else {
        out.AddField(field->number(),
                     IsTensor(*inner) ? Tensor(field->bytes(), *inner) : Message(field->bytes(), *inner, depth + 1));
      }
    }
    return out;
  }

  const tensor::TensorPtr *NewValuesOf(const Field &field, Holder kind, Holder outer, int depth) const {
    if (outer != Holder::kGraph || depth != 1 || kind == Holder::kNode) return nullptr;
    const auto found = changed_.find(std::string(TensorName(field.bytes(), kind == Holder::kSparse)));
    return found != changed_.end() ? &found->second : nullptr;
  }

  Encoded Replaced(std::string_view bytes, Holder kind, const tensor::TensorPtr &values) {
    if (kind != Holder::kSparse) return Placed(WithoutElements(bytes), values);
    proto::Tensor dense;
    dense.set_name(std::string(TensorName(bytes, true)));
    dense.set_data_type(ToOnnxDType(values->data_type()));
    dense.mutable_dims()->Add(values->shape().begin(), values->shape().end());
    return Placed(dense.SerializeAsString(), values);
  }

  Encoded Tensor(std::string_view bytes, Holder kind) {
    NamedTensor read = ReadTensor(bytes, source_);
    if (read.is_external || (kind == Holder::kInitializer && GoesOutside(*read.tensor))) {
      return Placed(WithoutElements(bytes), read.tensor);
    }
    // As a tensor of bytes, the message is not copied.
    const auto find = [stored = tensor::Tensor::Stored{source_->bytes, bytes}](size_t) { return stored; };
    Encoded same;
    same.Append(
      std::make_shared<tensor::Tensor>(kNumberTypeUInt8, ShapeVector{std::ssize(bytes)}, tensor::Tensor::Finder{find}));
    return same;
  }

  bool GoesOutside(const tensor::Tensor &values) const { return file_ != nullptr && !StaysInModel(values); }

  Encoded Placed(std::string_view header, const tensor::TensorPtr &values) {
    Encoded out(header);
    if (!GoesOutside(*values)) {
      out.AddField(proto::Tensor::kRawDataFieldNumber, values);
    } else if (!location_) {
      offsets_.push_back(file_->Add(values));
    } else {
      out.Append(ExternalPlace(*location_, offsets_[placed_++], values->Size()));
    }
    return out;
  }

  SourcePtr source_;
  const NewWeights &changed_;
  formats::WeightFile *file_ = nullptr;
  std::optional<std::string> location_;
  std::vector<uint64_t> offsets_;
  size_t placed_ = 0;
};

}  // namespace

bool StaysInModel(const tensor::Tensor &tensor) {
  constexpr size_t kSmallestExternal = 1024;
  constexpr size_t kLongestList = 1 << 20;
  const bool may_be_sizes =
    TypeSet{kNumberTypeInt32, kNumberTypeInt64}.contains(tensor.data_type()) && tensor.shape().size() <= 1;
  return tensor.Size() < (may_be_sizes ? kLongestList : kSmallestExternal);
}

std::string ExternalPlace(const std::string &location, uint64_t offset, size_t length) {
  proto::Tensor place;
  for (const auto &[key, value] : {std::pair("location", location), std::pair("offset", std::to_string(offset)),
                                   std::pair("length", std::to_string(length))}) {
    proto::Entry &entry = *place.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  place.set_data_location(1);
  return place.SerializeAsString();
}

std::set<std::filesystem::path> ExternalFilesOf(std::string_view model) {
  std::set<std::filesystem::path> files;
  CollectFiles(model, Holder::kModel, 0, files);
  return files;
}

void SaveWithOwnWeights(const SourcePtr &source, const NewWeights &changed, const std::filesystem::path &path,
                        const formats::SaveOptions &options) {
  WeightMover mover(source, changed);
  formats::WeightFile file(path, options);
  if (!options.external_weights) {
    const Encoded whole = mover.Embedded();
    if (whole.size() <= formats::kMaxModelSize) return file.Commit(whole);
  }
  file.Commit(mover.External(file));
}

}  // namespace mindspore::onnx
