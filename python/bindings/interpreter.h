#pragma once

// Leaving the interpreter for the libraries, and calling back into it.

#include <cxxabi.h>
#include <pybind11/pybind11.h>
#include <unistd.h>

#include <absl/cleanup/cleanup.h>

#include "utils/work.h"

namespace mindspore {

/// Once Python is shutting down, it ends a daemon thread that asks for the GIL by unwinding its stack. Destructors
/// would then run without the GIL or abort, so the thread waits for the end of the process instead.
template <typename Function>
auto OrHang(const Function &function) {
  try {
    return function();
  } catch (const abi::__forced_unwind &) {
    for (;;) pause();
  }
}

/// Runs `function` with the GIL, from any thread. A `fork` need not wait for it.
template <typename Function>
auto WithPython(const Function &function) {
  const AtRest resting;
  const PyGILState_STATE state = OrHang(PyGILState_Ensure);
  const absl::Cleanup release = [state] { PyGILState_Release(state); };
  return OrHang(function);
}

/// Runs Python's signal handlers, which only the main thread does, and throws what they raise.
inline void HandleSignals() {
  if (gettid() != getpid()) return;
  WithPython([] {
    if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
  });
}

/// Lets other Python threads run while it lives, and Ctrl-C end a run.
class Unlocked {
 private:
  class Released {
   public:
    Released() = default;
    Released(const Released &) = delete;
    Released &operator=(const Released &) = delete;
    ~Released() {
      OrHang([this] { PyEval_RestoreThread(thread_); });
    }

   private:
    PyThreadState *thread_ = PyEval_SaveThread();
  };

  Released released_;
  AtWork working_{HandleSignals};
};

}  // namespace mindspore
