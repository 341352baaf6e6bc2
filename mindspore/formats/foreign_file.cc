#include "formats/foreign_file.h"

#include <array>

namespace mindspore::formats {
namespace {

struct Signature {
  size_t offset;
  std::string_view magic;
  std::string_view description;
};

constexpr auto kSignatures = std::to_array<Signature>({
  {0, "version https://git-lfs", "it is a Git LFS pointer; fetch the model with `git lfs pull`"},
  {0, "PK\x03\x04",
   "it is a zip archive, such as a PyTorch checkpoint; unpack it, or export it with torch.onnx.export"},
  {0, "\x80\x02", "it is a Python pickle, such as a PyTorch checkpoint; export it with torch.onnx.export"},
  {0, "\x80\x04", "it is a Python pickle; export the model to ONNX"},
  {0, "\x1F\x8B", "it is compressed with gzip; unpack it"},
  {0, "\x89HDF", "it is an HDF5 file, such as a Keras model; convert it to ONNX"},
  {0, "GGUF", "it is a GGUF file, which holds weights but no graph"},
  {4, "TFL3", "it is a TensorFlow Lite model; convert it to ONNX"},
  {4, "ORTM", "it is in ONNX Runtime's own format; use the .onnx file that it was made from"},
  {0, "<!", "it is a web page; download the raw file"},
  {0, "<html", "it is a web page; download the raw file"},
  {0, "{", "it is JSON; save the model in ONNX's binary format"},
  {0, "<\n", "it is in ONNX's text syntax; save it in the binary format with onnx.save"},
  {0, "ir_version", "it is in Protocol Buffers' text format; save it in the binary format with onnx.save"},
  {8, "{\"", "it is a safetensors file, which holds weights but no graph"},
});

}  // namespace

bool IsEncrypted(std::string_view bytes) {
  // The container has one of these numbers before each block, for AES-GCM, AES-CBC and SM4.
  return bytes.starts_with("\xD8\x5E\x3A\x7F") || bytes.starts_with("\xD9\x5E\x3A\x7F") ||
         bytes.starts_with("\xDA\x5E\x3A\x7F");
}

std::optional<std::string_view> DescribeForeignFile(std::string_view bytes) {
  if (bytes.empty()) return "it is empty";
  for (const auto &[offset, magic, description] : kSignatures) {
    if (bytes.size() >= offset && bytes.substr(offset).starts_with(magic)) return description;
  }
  return std::nullopt;
}

}  // namespace mindspore::formats
