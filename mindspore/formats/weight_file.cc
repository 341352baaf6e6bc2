#include "formats/weight_file.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "formats/file.h"
#include "formats/output_file.h"
#include "utils/text.h"

namespace mindspore::formats {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kCacheLine = 64;
/// A reader can map a tensor that starts on a page. Only large ones are worth the padding.
constexpr uint64_t kPage = 4096;
constexpr uint64_t kLargeTensor = 1 << 20;
constexpr size_t kChunk = 4 << 20;
constexpr std::string_view kExtension = ".weights";
constexpr size_t kDigestLength = 16;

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
    const tensor::Tensor &tensor = *std::get<tensor::TensorPtr>(piece);
    const std::string_view data(static_cast<const char *>(tensor.data_c()), tensor.Size());
    for (size_t start = 0; start < data.size(); start += kChunk) {
      const std::string_view chunk = data.substr(start, kChunk);
      write(chunk);
      written += chunk.size();
      if (progress) progress(written, total);
    }
  }
}

/// Leaves room for the digest within the length that a file's name may have.
std::string PrefixFor(const fs::path &model) {
  constexpr size_t kLongest = 200;
  const std::string name = model.filename().string();
  return (name.size() <= kLongest ? name : fmt::format("{:016x}", std::hash<std::string>()(name))) + ".";
}

/// Every format spells out the name of its weights' file, so this needs to know none of them.
bool Mentions(const fs::path &model, std::string_view name) {
  const SharedBytes bytes = MapFile(model);
  for (size_t start = 0; start < bytes.view.size(); start += kChunk) {
    const std::string_view part = bytes.view.substr(start, kChunk + name.size());
    if (memmem(part.data(), part.size(), name.data(), name.size()) != nullptr) return true;
    bytes.Passed(part);
  }
  return false;
}

/// The weights that an earlier export wrote for `model`, unless they are `kept` or a copy of the model uses them too.
std::vector<fs::path> WeightsOnlyOf(const fs::path &model, std::string_view kept) try {
  if (!fs::is_regular_file(model)) return {};
  // A model without its weights is small, and so is an edited copy. Larger neighbours would take long to search.
  const uintmax_t largest_copy = std::max<uintmax_t>(64 << 20, 4 * fs::file_size(model));
  const std::string prefix = PrefixFor(model);
  std::vector<fs::path> weights;
  std::vector<fs::path> neighbours;
  for (const fs::directory_entry &entry : fs::directory_iterator(fs::absolute(model).parent_path())) {
    const std::string name = entry.path().filename().string();
    if (!entry.is_regular_file() || name == model.filename()) continue;
    if (!name.ends_with(kExtension)) {
      const bool is_model = entry.path().extension() == model.extension() || name.starts_with(model.stem().string());
      if (is_model && entry.file_size() <= largest_copy) neighbours.push_back(entry.path());
    } else if (name != kept && name.starts_with(prefix) &&
               name.size() == prefix.size() + kDigestLength + kExtension.size()) {
      weights.push_back(entry.path());
    }
  }
  std::erase_if(weights, [&](const fs::path &file) {
    const auto uses = [&](const fs::path &user) { return Mentions(user, file.filename().string()); };
    return !uses(model) || std::ranges::any_of(neighbours, uses);
  });
  return weights;
} catch (const std::runtime_error &) {
  return {};  // What cannot be shown to be unused stays.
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
  if (!orphan_.empty()) fs::remove(orphan_, ignored);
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
  const fs::path folder = model_.parent_path();
  OutputFile file(folder / (PrefixFor(model_) + std::string(kExtension.substr(1))));
  uint64_t digest = 0;
  Stream(content_, options_.progress, [&](std::string_view chunk) {
    constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
    digest = (digest ^ (digest >> 29)) * kOddMultiplier + std::hash<std::string_view>()(chunk);
    file.Write(chunk);
  });
  name_ = fmt::format("{}{:016x}{}", PrefixFor(model_), digest, kExtension);
  const bool is_new = !fs::exists(folder / name_, ignored);
  file.CommitAs(name_);
  if (is_new) orphan_ = folder / name_;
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
  orphan_.clear();
  std::error_code ignored;
  for (const fs::path &weights : replaced) fs::remove(weights, ignored);
}

}  // namespace mindspore::formats
