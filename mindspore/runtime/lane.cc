#include "runtime/lane.h"

namespace mindspore::runtime {

using kernels::Array;

bool CacheWatch::AreGivenBack(std::span<const Cache> caches, std::span<const Array> arguments) const {
  const auto is_back = [&](const Cache &cache, const std::weak_ptr<const Array> &given_out) {
    const std::shared_ptr<const Array> result = given_out.lock();
    const Array &argument = arguments[cache.input];
    return result != nullptr && result->bytes() == argument.bytes() && result->shape() == argument.shape();
  };
  return !caches.empty() && std::ranges::equal(caches, given_out_, is_back);
}

void CacheWatch::Remember(std::span<const Cache> caches, std::span<Array> results) {
  given_out_.clear();
  for (const Cache &cache : caches) {
    Array &result = results[cache.output];
    const auto owner = std::make_shared<const Array>(result);
    result.Attach(owner->bytes(), owner);
    given_out_.push_back(owner);
  }
}

}  // namespace mindspore::runtime
