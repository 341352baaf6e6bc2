#include "formats/mindir/model_file.h"

#include <algorithm>
#include <array>

#include "formats/foreign_file.h"
#include "formats/mindir/dtypes.h"
#include "formats/wire.h"
#include "utils/text.h"

namespace mindspore::mindir {
namespace {

using formats::Field;
using formats::FieldReader;
using formats::Malformed;

enum class Message : uint8_t { kModel, kGraph, kNode, kPrimitive, kAttribute, kTensor };

/// The fields through which a tensor can be reached.
struct Nesting {
  Message outer;
  int field;
  Message inner;
};
constexpr auto kNestings = std::to_array<Nesting>({
  {Message::kModel, proto::Model::kGraphFieldNumber, Message::kGraph},
  {Message::kModel, proto::Model::kFunctionsFieldNumber, Message::kGraph},
  {Message::kModel, proto::Model::kPrimitivesFieldNumber, Message::kPrimitive},
  {Message::kGraph, proto::Graph::kNodeFieldNumber, Message::kNode},
  {Message::kGraph, proto::Graph::kParameterFieldNumber, Message::kTensor},
  {Message::kNode, proto::Node::kAttributeFieldNumber, Message::kAttribute},
  {Message::kPrimitive, proto::Primitive::kAttributeFieldNumber, Message::kAttribute},
  {Message::kAttribute, proto::Attribute::kTFieldNumber, Message::kTensor},
  {Message::kAttribute, proto::Attribute::kTensorsFieldNumber, Message::kTensor},
  {Message::kAttribute, proto::Attribute::kValuesFieldNumber, Message::kAttribute},
});

/// `message` with the place of each long `raw_data` instead of its bytes, so that parsing it copies no weight.
std::string WithoutData(std::string_view message, Message kind, const formats::SharedBytes &file, int depth = 0) {
  constexpr size_t kLong = 1024;
  constexpr int kMaxDepth = 16;
  std::string kept;
  const auto keep = [&kept](int number, const std::string &bytes) {
    formats::AppendHeader(kept, number, bytes.size());
    kept += bytes;
  };
  for (FieldReader reader(message); const Field *field = reader.Next();) {
    const bool is_long = field->raw().size() >= kLong && depth < kMaxDepth;
    const auto *nesting = std::ranges::find_if(
      kNestings, [&](const Nesting &row) { return is_long && row.outer == kind && row.field == field->number(); });
    if (nesting != kNestings.end()) {
      keep(field->number(), WithoutData(field->bytes(), nesting->inner, file, depth + 1));
    } else if (is_long && kind == Message::kTensor && field->number() == proto::Tensor::kRawDataFieldNumber) {
      proto::Tensor::ExternalData place;
      place.set_offset(field->bytes().data() - file.view.data());
      place.set_length(std::ssize(field->bytes()));
      keep(proto::Tensor::kDataInFileFieldNumber, place.SerializeAsString());
    } else {
      kept += field->raw();
    }
    file.Passed(field->raw());
  }
  return kept;
}

/// Tells the other files that are Protocol Buffers, or MindSpore's, by how they start.
std::optional<std::string_view> DescribeRelative(std::string_view bytes) {
  if (formats::IsEncrypted(bytes)) return "it is encrypted; export it without enc_key";
  if (bytes.starts_with("\x08")) return "it is an ONNX model; give it a name that ends in .onnx";
  // A checkpoint starts with an entry that holds a name and a tensor, where a model has the text of its version.
  try {
    FieldReader file(bytes.substr(0, formats::kMaxMessageSize));
    const Field *entry = file.Next();
    if (entry != nullptr && entry->number() == 1 && entry->bytes().starts_with("\x0A")) {
      return "it is a checkpoint, which holds weights but no graph";
    }
  } catch (const Malformed &) {
    return formats::DescribeForeignFile(bytes);
  }
  return formats::DescribeForeignFile(bytes);
}

proto::Model Decode(const formats::SharedBytes &file) {
  if (file.view.size() > formats::kMaxMessageSize) throw Malformed("it is larger than the 2 GB that a model can be");
  auto model = formats::Parsed<proto::Model>(WithoutData(file.view, Message::kModel, file));
  if (!model.has_graph()) throw Malformed("it has no graph, so it is truncated or in another format");
  if (!model.has_ir_version()) throw Malformed("it has no version, so it is damaged or in another format");
  return model;
}

}  // namespace

ModelFile::ModelFile(const std::filesystem::path &path)
    : label_(Escaped(path.string())),
      source_(
        std::make_shared<formats::Source>(formats::Source{formats::MapFile(path), std::filesystem::absolute(path)})) {
  try {
    model_ = Decode(source_->bytes);
  } catch (const Malformed &error) {
    source_->bytes.CheckUnchanged();
    Refuse(DescribeRelative(source_->bytes.view).value_or(error.what()));
  }
  source_->bytes.CheckUnchanged();
  if (model_.mind_ir_version() > kNewestDialect) {
    Refuse(fmt::format("it is in version {} of the format, and the newest that this primir reads is {}",
                       model_.mind_ir_version(), kNewestDialect));
  }
  if (model_.has_little_endian() && !model_.little_endian()) Refuse("it was written on a big-endian machine");
  for (int i = 0; const proto::Tensor &weight : model_.graph().parameter()) weights_.emplace(weight.name(), i++);
}

tensor::TensorPtr ModelFile::ReadTensor(const proto::Tensor &tensor) const {
  const std::string name(UserName(tensor.name()));
  const auto refuse = [&](std::string_view problem) {
    Refuse(fmt::format("the tensor '{}' {}", Escaped(name), problem));
  };
  const TypeId dtype = FromMindirDType(tensor.data_type());
  if (DTypeBits(dtype) == 0) refuse(fmt::format("has the dtype number {}, which is not known", tensor.data_type()));
  if (tensor.compression_type() != 0) refuse("is compressed, as only MindSpore Lite's converter does");

  // Negative numbers become ones that no file can hold.
  const auto &place = tensor.has_external_data() ? tensor.external_data() : tensor.data_in_file();
  const auto offset = static_cast<size_t>(place.offset());
  auto length = static_cast<size_t>(place.length());
  using Stored = tensor::Tensor::Stored;
  tensor::Tensor::Finder finder;
  if (tensor.has_external_data()) {
    formats::ExternalData{name, place.location()}.Locate(*source_);
    finder.find = [name, location = place.location(), offset, length, source = source_](size_t size) {
      return formats::ExternalData{name, location, offset, length}.Open(*source, size);
    };
  } else if (tensor.has_data_in_file()) {
    const std::string_view file = source_->bytes.view;
    if (offset > file.size() || length > file.size() - offset) refuse("is damaged");
    finder.find = [stored = Stored{source_->bytes, file.substr(offset, length)}](size_t) { return stored; };
  } else {
    length = tensor.raw_data().size();
    const auto bytes = std::make_shared<std::string>(tensor.raw_data());
    finder.find = [stored = Stored{{*bytes, bytes}, *bytes}](size_t) { return stored; };
  }

  tensor::TensorPtr result;
  try {
    result = std::make_shared<tensor::Tensor>(dtype, ShapeVector(tensor.dims().begin(), tensor.dims().end()), finder);
  } catch (const ValueError &error) {
    Refuse(fmt::format("the tensor '{}' is damaged: {}", Escaped(name), error.what()));
  }
  if (length != result->Size()) {
    refuse(fmt::format("is {}{}, which takes {}, but it has {}", DTypeName(dtype), ListText(result->shape()),
                       Counted(result->Size(), "byte"), static_cast<int64_t>(length)));
  }
  return result;
}

tensor::TensorPtr ModelFile::Weight(std::string_view name) const {
  const auto found = weights_.find(name);
  return found != weights_.end() ? ReadTensor(model_.graph().parameter(found->second)) : nullptr;
}

void ModelFile::Refuse(std::string_view reason) const {
  throw FileError(fmt::format("cannot read '{}' as a MindIR model: {}", label_, reason));
}

bool HasData(const proto::Tensor &tensor) {
  return tensor.has_raw_data() || tensor.has_external_data() || tensor.has_data_in_file();
}

std::string_view UserName(std::string_view name) { return name.substr(name.find(':') + 1); }

}  // namespace mindspore::mindir
