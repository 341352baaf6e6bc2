#pragma once

#include <deque>
#include <map>
#include <span>

#include "compiler/draft.h"
#include "formats/mindir/reader/attributes.h"
#include "formats/mindir/reader/op_call.h"
#include "formats/mindir/reader/program.h"

namespace mindspore::mindir::reader {

/// The values of one call of a function.
struct Frame {
  const Function *function = nullptr;
  /// The frame in which the function was named, which has its free variables or leads to them.
  const Frame *outer = nullptr;
  absl::flat_hash_map<std::string_view, TermPtr> values;
  /// Each call has its own, since an op may change one in place.
  absl::flat_hash_map<std::string_view, TermPtr> constants;
};

/// Goes through MindSpore's graph as if running it, and writes down what it does to tensors. Calls are inlined, choices
/// become If, and tail recursion becomes While. A change in place gives the tensor a new value from there on, and the
/// weights get their last values at the end.
class Interpreter {
 public:
  Interpreter(const ModelFile &file, std::shared_ptr<compiler::Draft> draft);

  FuncGraphPtr Run(const Terms &arguments);

  /// Faults that the graph has no node for. The values that they affect are unknown.
  const std::vector<compiler::Diagnostic> &faults() const { return faults_; }
  const std::vector<Claim> &claims() const { return claims_; }

 private:
  struct Change {
    TermPtr tensor;
    AnfNodePtr value;
  };
  /// The tensors that have been changed in place, by their serial numbers.
  using Memory = std::map<uint64_t, Change>;

  /// A function whose tail calls are not inlined, because a construct around them deals with them.
  struct Target {
    enum class Kind : uint8_t {
      /// The start of a loop whose body is being read. A call gives `(true, arguments)`.
      kNextTrip,
      /// The start of a loop that is over. No call can happen.
      kEnded,
      /// Where the branches of a choice meet again. A call gives its arguments.
      kJoin,
    };

    Kind kind;
    const Function *function;
    /// For `kNextTrip`, what a way out of the loop gives: `(false, arguments)` and the memory as the trip found them.
    TermPtr unchanged;
    Memory memory;
  };
  /// What a loop changes from trip to trip.
  struct LoopState;
  /// What one side of a choice comes to.
  struct Side {
    std::shared_ptr<compiler::Draft> draft;
    TermPtr result;
    Memory memory;
    AnfNodePtrList outputs;
  };

  // interpreter.cc
  TermPtr Inline(const Term &callee, const Terms &arguments);
  TermPtr Lookup(std::string_view name, Frame &frame);
  TermPtr Evaluate(const proto::Node &node, Frame &frame, bool in_tail);
  TermPtr Apply(const proto::Node &node, Frame &frame, bool in_tail);
  TermPtr ApplyOp(const proto::Node &node, Terms operands);
  Settings SettingsOf(const proto::Node &node) const;
  std::string RaisedMessage(const proto::Node &raise) const;
  AnfNodePtr Current(const Term &term, const Memory &memory) const;
  TermPtr Snapshot(const TermPtr &term) const;
  void Write(const TermPtr &tensor, AnfNodePtr value);
  void Fault(std::string_view what, std::string_view where, std::string_view problem);
  compiler::Place PlaceOf(const proto::Node &node) const;

  // control_flow.cc
  TermPtr Call(const TermPtr &callee, const Terms &arguments, const proto::Node &site, bool in_tail);
  TermPtr Choose(const Term &choice, const Terms &arguments, const proto::Node &site);
  TermPtr Branch(const Term &choice, const Terms &arguments, const proto::Node &site);
  TermPtr Loop(const Term &callee, const Terms &arguments, const proto::Node &site);
  TermPtr Enter(const LoopState &state, const TermPtr &arguments, std::span<const AnfNodePtr> values);
  const Function *FindJoin(const Term &choice) const;
  bool IsRuledOut(const Term &callee) const;
  const Target *InnermostTarget() const;
  FunctionSet TargetFunctions() const;

  const ModelFile &file_;
  const Program program_;
  std::shared_ptr<compiler::Draft> draft_;
  std::deque<Frame> frames_;
  Memory memory_;
  /// Those that a tail call from here may reach, outermost first.
  std::vector<Target> targets_;
  /// The functions that are being inlined.
  std::vector<const Function *> calls_;
  std::vector<compiler::Diagnostic> faults_;
  std::vector<Claim> claims_;
  /// The nodes that draw random numbers, once for each time that they were read.
  std::vector<const proto::Node *> draws_;
  size_t depth_ = 0;
  size_t steps_ = 0;
};

}  // namespace mindspore::mindir::reader
