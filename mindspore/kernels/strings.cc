#include "kernels/strings.h"

#include <charconv>
#include <mutex>

#include "kernels/copy.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

thread_local StringScope *innermost_scope = nullptr;

struct LazyStrings {
  std::function<std::vector<std::string>()> load;
  std::mutex loading;
  Array loaded;
};

/// As the deleter of a tensor it shares that tensor's life, and can be found from any pointer to it.
struct StringOwner {
  std::shared_ptr<LazyStrings> strings;

  void operator()(tensor::Tensor *constant) const { delete constant; }
};

std::vector<std::string> TextsOf(const Array &array) {
  const Array dense = Duplicate(array);
  std::vector<std::string> strings;
  strings.reserve(dense.size());
  for (const StringElement element : StringsIn(dense)) strings.emplace_back(TextOf(element));
  return strings;
}

template <typename T>
std::string Spelt(T number) {
  if constexpr (std::floating_point<T>) {
    if (std::isnan(number)) return "NaN";
    if (std::isinf(number)) return number < 0 ? "-INF" : "INF";
  }
  return fmt::format("{}", +number);
}

template <typename T>
T Parsed(std::string_view text) {
  const std::string_view digits = text.starts_with('+') ? text.substr(1) : text;
  if constexpr (!std::same_as<T, bool>) {
    T number{};
    const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), number);
    if (error == std::errc() && stop == digits.end()) return number;
  }
  // Fractions for integers, and what is out of range, go the way of a cast from a float.
  long double wide = 0;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), wide);
  if (error != std::errc() || stop != digits.end()) {
    constexpr size_t kMaxShown = 80;
    throw ValueError(fmt::format("the string '{}' is no number", Escaped(text.substr(0, kMaxShown))));
  }
  return Convert<T>(wide);
}

/// The dtype in which numbers are read and written.
TypeId Carrier(TypeId dtype) { return kNativeTypes.contains(dtype) ? dtype : kNumberTypeFloat32; }

}  // namespace

StringScope::StringScope() : outer_(std::exchange(innermost_scope, this)) {}
StringScope::~StringScope() { innermost_scope = outer_; }

bool StringScope::IsOpen() { return innermost_scope != nullptr; }

void StringScope::Require() {
  if (!IsOpen()) throw UsageError("strings can be computed only by an executable or by Evaluate");
}

StringElement StringScope::Keep(std::string text) {
  Require();
  if (text.empty()) return nullptr;
  return innermost_scope->kept_.emplace_back(std::make_unique<std::string>(std::move(text))).get();
}

Array StringArray(IntSpan shape, std::vector<std::string> strings) {
  Array array(kObjectTypeString, shape);
  if (array.size() != std::ssize(strings)) {
    throw ValueError(fmt::format("{} do not fill {}", Counted(strings.size(), "string"), array));
  }
  const auto owner = std::make_shared<std::pair<std::vector<std::string>, std::vector<StringElement>>>();
  auto &[texts, elements] = *owner;
  texts = std::move(strings);
  elements.reserve(texts.size());
  for (const std::string &text : texts) elements.push_back(&text);
  array.Attach(static_cast<void *>(elements.data()), owner);
  return array;
}

Array WithOwnStrings(Array array) {
  if (array.dtype() != kObjectTypeString) return array;
  return StringArray(array.shape(), TextsOf(array));
}

tensor::TensorPtr StringTensor(ShapeVector shape, std::function<std::vector<std::string>()> load) {
  const StringOwner owner{std::make_shared<LazyStrings>()};
  owner.strings->load = std::move(load);
  return {new tensor::Tensor(kObjectTypeString, std::move(shape)), owner};
}

tensor::TensorPtr StringTensor(const Array &strings) {
  return StringTensor({strings.shape().begin(), strings.shape().end()}, [texts = TextsOf(strings)] { return texts; });
}

Array StringsOf(const tensor::TensorPtr &constant) {
  const auto *owner = std::get_deleter<StringOwner>(constant);
  if (owner == nullptr) throw TypeError(fmt::format("the text of the constant {} is not stored", *constant));
  LazyStrings &strings = *owner->strings;
  const std::lock_guard lock(strings.loading);
  if (strings.load) {
    strings.loaded = StringArray(constant->shape(), strings.load());
    strings.load = nullptr;
  }
  return strings.loaded;
}

void ConvertStrings(const Array &from, const Array &to) {
  const bool parses = from.dtype() == kObjectTypeString;
  const Array strings = Array::Empty(kObjectTypeString, from.shape());
  const Array numbers = Array::Empty(Carrier(parses ? to.dtype() : from.dtype()), from.shape());
  Copy(from, parses ? strings : numbers);
  VisitNumber<bool>(numbers.dtype(), [&]<typename T> {
    for (int64_t i = 0; i < from.size(); ++i) {
      T &number = numbers.data<T>()[i];
      StringElement &text = StringsIn(strings)[i];
      parses ? void(number = Parsed<T>(TextOf(text))) : void(text = StringScope::Keep(Spelt(number)));
    }
  });
  Copy(parses ? numbers : strings, to);
}

}  // namespace mindspore::kernels
