// Has the real NVRTC compile each kernel for sm_80 and sm_90. In place of machine code it gives the size of the
// kernel's arguments and its text.

#include <dlfcn.h>
#include <nvrtc.h>

#include <cstring>
#include <vector>

#include "stand_in.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define REAL(function) reinterpret_cast<decltype(&function)>(dlsym(RealLibrary(), #function))

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's
struct _nvrtcProgram {
  std::string text;
  std::vector<const char *> headers;
  std::vector<const char *> names;
  std::string log;
  std::string image;
};

namespace {

void *RealLibrary() {
  // NVIDIA's wheel does not say where NVRTC finds this part of itself.
  static void *const kBuiltins = dlopen(REAL_NVRTC_BUILTINS, RTLD_NOW);
  static void *const kLibrary = dlopen(REAL_NVRTC, RTLD_NOW);
  stand_in::Demand(kBuiltins != nullptr && kLibrary != nullptr, "NVRTC at " REAL_NVRTC);
  return kLibrary;
}

template <typename Size, typename Read>
std::string TextOf(nvrtcProgram program, Size size_of, Read read) {
  size_t size = 0;
  size_of(program, &size);
  std::vector<char> text(size + 1);
  read(program, text.data());
  return text.data();
}

nvrtcResult CompileFor(const char *target, _nvrtcProgram &given, std::vector<const char *> options) {
  std::erase_if(options, [](std::string_view option) { return option.starts_with("--gpu-architecture"); });
  options.insert(options.end(), {target, "--no-cache"});
  nvrtcProgram program = nullptr;
  REAL(nvrtcCreateProgram)(&program, given.text.c_str(), "kernel.cu", std::ssize(given.names), given.headers.data(),
                           given.names.data());
  const nvrtcResult status = REAL(nvrtcCompileProgram)(program, std::ssize(options), options.data());
  given.log = TextOf(program, REAL(nvrtcGetProgramLogSize), REAL(nvrtcGetProgramLog)) + given.text;
  if (status == NVRTC_SUCCESS) {
    constexpr std::string_view kParameter = "Main_param_0[";
    const std::string code = TextOf(program, REAL(nvrtcGetPTXSize), REAL(nvrtcGetPTX));
    given.image =
      std::to_string(std::stoul(code.substr(code.find(kParameter) + kParameter.size()))) + "\n" + given.text;
  }
  REAL(nvrtcDestroyProgram)(&program);
  return status;
}

}  // namespace

extern "C" {

nvrtcResult nvrtcVersion(int *major, int *minor) { return REAL(nvrtcVersion)(major, minor); }

const char *nvrtcGetErrorString(nvrtcResult status) { return REAL(nvrtcGetErrorString)(status); }

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *text, const char * /*name*/, int count,
                               const char *const *headers, const char *const *names) {
  *program = new _nvrtcProgram{text, {headers, headers + count}, {names, names + count}};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
  delete *program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
  stand_in::Count("compilations");
  const nvrtcResult status = CompileFor("--gpu-architecture=sm_80", *program, {options, options + count});
  return status != NVRTC_SUCCESS ? status
                                 : CompileFor("--gpu-architecture=sm_90", *program, {options, options + count});
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size) {
  *size = program->log.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
  std::memcpy(log, program->log.c_str(), program->log.size() + 1);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
  *size = program->image.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *image) {
  std::memcpy(image, program->image.c_str(), program->image.size() + 1);
  return NVRTC_SUCCESS;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
