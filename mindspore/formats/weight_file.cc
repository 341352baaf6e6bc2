#include "formats/weight_file.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <array>
#include <utility>

#include "formats/file.h"
#include "formats/output_file.h"
#include "formats/weight_names.h"
#include "utils/text.h"

namespace mindspore::formats {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kCacheLine = 64;
/// A reader can map a tensor that starts on a page. Only large ones are worth the padding.
constexpr uint64_t kPage = 4096;
constexpr uint64_t kLargeTensor = 1 << 20;
constexpr size_t kChunk = 4 << 20;

/// Hands all bytes to `write` in chunks, and tells `progress` of those that belong to tensors.
void Stream(const Encoded &content, const decltype(SaveOptions::progress) &progress,
            absl::FunctionRef<void(std::string_view)> write) {
  uint64_t total = 0;
  for (const Encoded::Piece &piece : content.pieces()) {
    if (const auto *tensor = std::get_if<tensor::TensorPtr>(&piece)) total += (*tensor)->Size();
  }
  uint64_t written = 0;
  if (progress && total != 0) progress(0, total);
  for (const Encoded::Piece &piece : content.pieces()) {
    if (const auto *bytes = std::get_if<std::string>(&piece)) {
      write(*bytes);
      continue;
    }
    const auto &tensor = std::get<tensor::TensorPtr>(piece);
    // A graph keeps its weights, whose file may be about to go. Any other tensor only passes through.
    if (tensor.use_count() > 1) std::as_const(*tensor).data_c();
    const tensor::Tensor::Stored stored = tensor->Open();
    for (size_t start = 0; start < stored.part.size(); start += kChunk) {
      const std::string_view part = stored.part.substr(start, kChunk);
      const std::string copy = stored.whole.file != nullptr ? stored.whole.CopyOf(part) : "";
      const std::string_view chunk = stored.whole.file != nullptr ? copy : part;
      write(chunk);
      written += chunk.size();
      if (progress) progress(written, total);
    }
  }
}

}  // namespace

void Encoded::Append(std::string_view bytes) {
  if (pieces_.empty() || !std::holds_alternative<std::string>(pieces_.back())) pieces_.emplace_back();
  std::get<std::string>(pieces_.back()) += bytes;
  size_ += bytes.size();
}

void Encoded::Append(const tensor::TensorPtr &data) {
  if (data->Size() != 0) pieces_.emplace_back(data);
  size_ += data->Size();
}

void Encoded::Append(Encoded fields) {
  for (Piece &piece : fields.pieces_) {
    std::visit([this](const auto &part) { Append(part); }, std::exchange(piece, {}));
  }
}

void Encoded::AddField(int number, Encoded message) {
  AppendHeader(number, message.size());
  Append(std::move(message));
}

void Encoded::AddField(int number, const tensor::TensorPtr &data) {
  AppendHeader(number, data->Size());
  Append(data);
}

void Encoded::AppendHeader(int number, uint64_t size) {
  using WireFormat = google::protobuf::internal::WireFormatLite;
  std::array<uint8_t, 16> buffer{};
  uint8_t *end = WireFormat::WriteTagToArray(number, WireFormat::WIRETYPE_LENGTH_DELIMITED, buffer.data());
  end = google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(size, end);
  Append(std::string_view(reinterpret_cast<const char *>(buffer.data()), end - buffer.data()));
}

WeightFile::WeightFile(fs::path model, SaveOptions options, std::string_view header)
    : model_(std::move(model)), options_(std::move(options)), content_(header) {}

WeightFile::~WeightFile() {
  std::error_code ignored;
  for (const fs::path &orphan : orphans_) fs::remove(orphan, ignored);
}

uint64_t WeightFile::Add(const tensor::TensorPtr &tensor) {
  if (const auto found = offsets_.find(tensor.get()); found != offsets_.end()) return found->second;
  const uint64_t alignment = tensor->Size() >= kLargeTensor ? kPage : kCacheLine;
  content_.Append(std::string((alignment - content_.size() % alignment) % alignment, '\0'));
  const uint64_t offset = offsets_[tensor.get()] = content_.size();
  content_.Append(tensor);
  return offset;
}

std::string WeightFile::Write() {
  if (offsets_.empty()) return {};
  std::error_code ignored;
  if (const fs::file_status status = fs::status(model_, ignored); fs::exists(status) && !fs::is_regular_file(status)) {
    throw FileError(
      fmt::format("cannot write weights beside '{}': it is not a regular file", Escaped(model_.string())));
  }
  const fs::path target = FollowLinks(model_);
  const fs::path folder = target.parent_path();
  const std::vector<fs::path> earlier = WeightsOf(target);
  OutputFile file(folder / WeightsName(target, 0), earlier.empty() ? target : earlier[0]);
  uint64_t digest = 0;
  Stream(content_, options_.progress, [&](std::string_view chunk) {
    constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
    digest = (digest ^ (digest >> 29)) * kOddMultiplier + std::hash<std::string_view>()(chunk);
    file.Write(chunk);
  });
  name_ = WeightsName(target, digest);
  const bool is_new = !fs::exists(folder / name_, ignored);
  file.CommitAs(name_);
  if (is_new) orphans_.push_back(folder / name_);
  // Other runtimes look for the weights beside the name that they are given.
  if (const fs::path link = model_.parent_path() / name_; !fs::exists(link, ignored)) {
    std::error_code error;
    fs::create_symlink(fs::relative(folder / name_, fs::absolute(link).parent_path(), error), link, error);
    if (error) throw FileError(fmt::format("cannot write '{}': {}", Escaped(link.string()), error.message()));
    orphans_.push_back(link);
  }
  return name_;
}

void WeightFile::Commit(const Encoded &model) {
  if (model.size() > kMaxModelSize) {
    throw FileError(fmt::format("cannot write '{}': the model takes {}, and the format's limit is 2 GiB",
                                Escaped(model_.string()), Counted(model.size(), "byte")));
  }
  OutputFile file(model_);
  // Beside external weights the model holds only small tensors, which are not worth a second run of the progress.
  Stream(model, name_.empty() ? options_.progress : nullptr, [&](std::string_view chunk) { file.Write(chunk); });
  const std::vector<fs::path> replaced = WeightsOnlyOf(model_, name_);
  file.Commit();
  orphans_.clear();
  std::error_code ignored;
  for (const fs::path &weights : replaced) fs::remove(weights, ignored);
}

}  // namespace mindspore::formats
