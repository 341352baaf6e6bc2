#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <optional>
#include <string>
#include <vector>

#include "abstract/abstract_value.h"
#include "formats/onnx/load_options.h"
#include "formats/onnx/wire.h"

namespace mindspore::onnx {

/// The types of a model's inputs, from its own declarations and the caller's, and what their size names stand for.
class InputTypes {
 public:
  struct Input {
    std::string name;
    AbstractBasePtr type;
    /// The file must be given this type, since it says something else or leaves a size unnamed.
    bool differs_from_file = false;
    /// Why the declaration makes no sense, if it does not.
    std::string fault;
  };

  /// `optional` names the inputs that have a default, which positional types pass over. `reserved` are the size names
  /// that the file uses elsewhere, and `symbols` those that it vouches for in formulas. Throws UsageError for types
  /// that do not fit the model.
  InputTypes(const std::vector<proto::ValueInfo> &declared, const absl::flat_hash_set<std::string_view> &optional,
             const std::vector<std::string> &reserved, const LoadOptions &options,
             const std::vector<std::string> &symbols = {});

  const std::vector<Input> &inputs() const { return inputs_; }
  const symbolic::ContextPtr &context() const { return context_; }

  /// The caller's numbers for names that no input has.
  symbolic::Bindings UnusedBindings() const;
  /// Throws UsageError for such a name.
  [[noreturn]] void RefuseBinding(std::string_view name) const;

  /// The size that a `dim_param` stands for, if it is a name or a formula of the input sizes.
  std::optional<Dim> Lookup(std::string_view text) const;
  /// Whether the file gives this name to a size of an input, which the caller may have renamed.
  bool WasOnInput(std::string_view name) const { return labels_.contains(std::string(name)); }
  /// The `dim_param` for a size: its formula, or the file's name for it if that is no identifier.
  std::string Spell(Dim dim) const;

 private:
  Input FromFile(const proto::ValueInfo &declared);
  // Each throws ValueError for a declaration that makes no sense.
  AbstractBasePtr TypeFrom(const proto::Type &declared, Input &input);
  AbstractBasePtr TensorFrom(const proto::TensorType &declared, Input &input);
  AbstractBasePtr SequenceFrom(const proto::Type &item, const Input &input);
  /// The size that a `dim_param` of an input stands for, if all the names in it are sizes of tensors.
  std::optional<Dim> Formula(const std::string &text);
  Input FromSpec(const std::string &name, const std::string &spec);
  /// The number that a name is bound to, or else its symbol.
  Dim Declare(std::string_view name);
  Dim NewSize(std::string_view name);
  Dim Unnamed(std::string_view input, size_t axis);

  symbolic::ContextPtr context_ = symbolic::Context::Create();
  symbolic::Bindings bindings_;
  /// The names that stand alone as the size of an input.
  absl::flat_hash_set<std::string> plain_names_;
  absl::flat_hash_set<std::string> labels_;
  absl::flat_hash_map<std::string, Dim> sizes_;
  /// The sizes that are not written as their formula.
  mutable absl::flat_hash_map<Dim, std::string> odd_names_;
  std::vector<Input> inputs_;
  bool reads_labels_;
  bool used_binding_ = false;
};

}  // namespace mindspore::onnx
