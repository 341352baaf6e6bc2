#include "formats/checkpoint.h"

#include <zlib.h>

#include <algorithm>
#include <array>

#include "abstract/dshape.h"
#include "formats/foreign_file.h"
#include "formats/output_file.h"
#include "formats/tensor_data.h"
#include "formats/wire.h"
#include "utils/text.h"

namespace mindspore::formats {
namespace {

// The file is a list of values, and a value has a name and a tensor.
constexpr int kValueField = 1;
constexpr int kNameField = 1;
constexpr int kTensorField = 2;
constexpr int kHashTableField = 3;
constexpr int kDimsField = 1;
constexpr int kDTypeField = 2;
constexpr int kContentField = 3;

constexpr size_t kMaxPiece = size_t{512} << 20;
constexpr size_t kSummedAtOnce = 8 << 20;
constexpr std::string_view kChecksumMark = "crc_num";
constexpr size_t kChecksumBytes = 10;

constexpr auto kDTypeNames = std::to_array<std::pair<TypeId, std::string_view>>({
  {kNumberTypeBool, "Bool"},
  {kNumberTypeInt8, "Int8"},
  {kNumberTypeInt16, "Int16"},
  {kNumberTypeInt32, "Int32"},
  {kNumberTypeInt64, "Int64"},
  {kNumberTypeUInt8, "UInt8"},
  {kNumberTypeUInt16, "UInt16"},
  {kNumberTypeUInt32, "UInt32"},
  {kNumberTypeUInt64, "UInt64"},
  {kNumberTypeFloat16, "Float16"},
  {kNumberTypeBFloat16, "BFloat16"},
  {kNumberTypeFloat32, "Float32"},
  {kNumberTypeFloat64, "Float64"},
  {kNumberTypeComplex64, "Complex64"},
  {kNumberTypeComplex128, "Complex128"},
  {kObjectTypeString, "str"},
});

uLong Crc(uLong crc, std::string_view bytes) {
  return crc32_z(crc, reinterpret_cast<const Bytef *>(bytes.data()), bytes.size());
}

std::string Trailer(uLong crc) {
  std::string trailer(kChecksumMark);
  trailer.resize(kChecksumMark.size() + kChecksumBytes);
  for (size_t i = 0; i < 4; ++i) trailer[trailer.size() - 1 - i] = static_cast<char>(crc >> 8 * i);
  return trailer;
}

std::string_view WithoutChecksum(const SharedBytes &file, bool verify) {
  const size_t end = file.view.size() - std::min(file.view.size(), kChecksumMark.size() + kChecksumBytes);
  if (!file.view.substr(end).starts_with(kChecksumMark)) return file.view;
  const std::string_view body = file.view.substr(0, end);
  uLong crc = 0;
  for (size_t start = 0; verify && start < end; start += kSummedAtOnce) {
    crc = Crc(crc, file.CopyOf(body.substr(start, kSummedAtOnce)));
  }
  if (verify && Trailer(crc) != file.view.substr(end)) throw Malformed("its checksum is wrong, so it is damaged");
  return body;
}

std::string BytesField(int number, std::string_view bytes) {
  std::string field;
  AppendHeader(field, number, bytes.size());
  return field.append(bytes);
}

/// All of a value but its content, which is to follow.
std::string ValueHead(std::string_view name, TypeId dtype, const ShapeVector &shape, size_t content_size) {
  const auto *known = std::ranges::find(kDTypeNames, dtype, &decltype(kDTypeNames)::value_type::first);
  if (known == kDTypeNames.end()) {
    throw TypeError(fmt::format("'{}' is {}, which a checkpoint cannot hold", Escaped(name), DTypeName(dtype)));
  }
  std::string tensor;
  for (const int64_t size : shape) {
    std::array<uint8_t, 16> field{};
    tensor.append(field.data(), WireFormat::WriteInt64ToArray(kDimsField, size, field.data()));
  }
  tensor += BytesField(kDTypeField, known->second);
  AppendHeader(tensor, kContentField, content_size);
  std::string value = BytesField(kNameField, name);
  AppendHeader(value, kTensorField, tensor.size() + content_size);
  std::string head;
  AppendHeader(head, kValueField, value.size() + tensor.size() + content_size);
  return head + value + tensor;
}

}  // namespace

Checkpoint::Checkpoint(const std::filesystem::path &path, bool verify) : file_(MapFile(path)) {
  try {
    if (file_.view.empty()) ThrowDamaged();
    // The whole may be longer than one message can be.
    for (std::string_view rest = WithoutChecksum(file_, verify); !rest.empty();) {
      FieldReader reader(rest.substr(0, kMaxMessageSize));
      const Field &field = *reader.Next();
      if (field.number() != kValueField) ThrowDamaged();
      AddEntry(field.bytes());
      file_.Passed(field.raw());
      rest.remove_prefix(field.raw().size());
    }
    std::ranges::for_each(entries_, Complete);
    file_.CheckUnchanged();
  } catch (const Malformed &error) {
    file_.CheckUnchanged();
    const bool is_model = path.extension() == ".mindir" || path.extension() == ".onnx";
    const std::string_view reason = IsEncrypted(file_.view) ? "it is encrypted; save it without enc_key"
                                    : is_model              ? "it is a model, not a checkpoint"
                                                            : DescribeForeignFile(file_.view).value_or(error.what());
    throw FileError(fmt::format("cannot read '{}' as a checkpoint: {}", Escaped(path.string()),
                                reason.starts_with("it is encrypted") ? reason : reason.substr(0, reason.find(';'))));
  }
}

void Checkpoint::AddEntry(std::string_view message) {
  Entry entry;
  std::string_view tensor;
  for (FieldReader reader(message); const Field *field = reader.Next();) {
    if (field->number() == kNameField) entry.name = field->bytes();
    if (field->number() == kTensorField) tensor = field->bytes();
    if (field->number() == kHashTableField) entry.unreadable = "a hash table";
  }
  std::string_view dtype;
  for (FieldReader reader(tensor); const Field *field = reader.Next();) {
    if (field->number() == kDimsField) field->AppendTo(entry.shape);
    if (field->number() == kDTypeField) dtype = field->bytes();
    if (field->number() == kContentField) entry.pieces = {field->bytes()};
  }
  const auto *known = std::ranges::find(kDTypeNames, dtype, &decltype(kDTypeNames)::value_type::second);
  if (entry.unreadable.empty() && entry.pieces.empty()) {
    throw Malformed(fmt::format("'{}' is no plain tensor, which cannot be read", Escaped(entry.name)));
  }
  if (known != kDTypeNames.end()) entry.dtype = known->first;
  if (known == kDTypeNames.end() && entry.unreadable.empty()) entry.unreadable = "of the type " + Escaped(dtype);
  if (entries_.empty() || entries_.back().name != entry.name) return entries_.push_back(std::move(entry));
  std::ranges::copy(entry.pieces, std::back_inserter(entries_.back().pieces));
}

void Checkpoint::Complete(Entry &entry) {
  if (entry.dtype == kObjectTypeString || !entry.unreadable.empty()) return;
  const auto item_size = static_cast<int64_t>(DTypeBits(entry.dtype) / 8);
  int64_t stored = 0;
  for (const std::string_view piece : entry.pieces) stored += std::ssize(piece);
  // Older writers give a scalar the shape [0].
  if (entry.shape == ShapeVector{0} && stored == item_size) entry.shape.clear();
  int64_t needed = item_size;
  bool fits = entry.shape.size() <= abstract::kMaxRank;
  for (const int64_t size : entry.shape) fits &= size >= 0 && !__builtin_mul_overflow(needed, size, &needed);
  if (!fits || needed != stored) {
    throw Malformed(fmt::format("'{}' is {}{}, but has {} bytes", Escaped(entry.name), DTypeName(entry.dtype),
                                ListText(entry.shape), stored));
  }
}

CheckpointValue Checkpoint::value(size_t i) const {
  const Entry &entry = entries_.at(i);
  if (!entry.unreadable.empty()) {
    throw FileError(fmt::format("'{}' is {}, which cannot be read", Escaped(entry.name), entry.unreadable));
  }
  if (entry.dtype == kObjectTypeString) {
    return JoinText(entry.pieces, "", [this](std::string_view piece) { return file_.CopyOf(piece); });
  }
  const auto read = [file = file_, pieces = entry.pieces](std::span<std::byte> data) {
    for (const std::string_view piece : pieces) {
      file.CopyOut(piece, data);
      data = data.subspan(piece.size());
    }
  };
  return std::make_shared<tensor::Tensor>(entry.dtype, entry.shape, read);
}

void Checkpoint::Save(const std::filesystem::path &path,
                      const std::vector<std::pair<std::string, CheckpointValue>> &values, bool with_checksum,
                      const decltype(SaveOptions::progress) &progress) {
  uint64_t total = 0;
  for (const auto &[name, value] : values) {
    if (const auto *tensor = std::get_if<tensor::TensorPtr>(&value)) total += (*tensor)->Size();
  }
  OutputFile file(path);
  uLong crc = 0;
  const auto write = [&](std::string_view bytes) {
    if (with_checksum) crc = Crc(crc, bytes);
    file.Write(bytes);
  };
  uint64_t written = 0;
  for (const auto &[name, value] : values) {
    if (const auto *text = std::get_if<std::string>(&value)) {
      // MindSpore holds a text as NumPy does, in at least one character.
      const std::string content = text->empty() ? std::string(4, '\0') : *text;
      write(ValueHead(name, kObjectTypeString, {0}, content.size()) + content);
      continue;
    }
    const tensor::Tensor &tensor = *std::get<tensor::TensorPtr>(value);
    const std::string_view data(static_cast<const char *>(tensor.data_c()), tensor.Size());
    for (size_t start = 0; start == 0 || start < data.size(); start += kMaxPiece) {
      const std::string_view piece = data.substr(start, kMaxPiece);
      write(ValueHead(name, tensor.data_type(), tensor.shape(), piece.size()));
      write(piece);
      if (progress) progress(written += piece.size(), total);
    }
  }
  if (with_checksum) file.Write(Trailer(crc));
  file.Commit();
}

}  // namespace mindspore::formats
