#include "formats/checkpoint.h"
#include "fuzzing.h"

void mindspore::Try(std::string_view bytes) {
  const formats::Checkpoint checkpoint(FileWith(bytes), bytes.size() % 4 == 0);
  for (size_t i = 0; i < checkpoint.size(); ++i) {
    const formats::CheckpointValue value = checkpoint.value(i);
    if (const auto *tensor = std::get_if<tensor::TensorPtr>(&value)) static_cast<void>((*tensor)->data_c());
  }
}
