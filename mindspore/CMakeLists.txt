# Only the headers listed here are installed. They are the C++ interface, and the rest may change freely.

primir_library(core
  GENERATED ${PRIMIR_GENERATED}/builtin_ops.cc
  PUBLIC_HEADERS
    core/utils/*.h core/ir/*.h core/ir/dtype/*.h core/abstract/*.h
    core/symbolic/condition.h core/symbolic/context.h core/symbolic/dim.h core/symbolic/facts.h
    core/symbolic/interval.h core/symbolic/parse.h
    core/ops/bound_op.h core/ops/expansion.h core/ops/inference.h core/ops/op_def.h core/ops/primitive_c.h core/ops/registry.h)
target_compile_features(primir_core PUBLIC cxx_std_20)
target_include_directories(primir_core
  PUBLIC
    "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/core;${CMAKE_CURRENT_SOURCE_DIR};${PRIMIR_GENERATED}/include>"
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/primir/core>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/primir>
  PRIVATE ${PRIMIR_GENERATED}/private)
target_link_libraries(primir_core PUBLIC absl::inlined_vector absl::function_ref fmt::fmt PRIVATE absl::flat_hash_map)

primir_library(kernels
  PUBLIC_HEADERS
    kernels/arena_plan.h kernels/array.h kernels/copy.h kernels/eager.h kernels/environment.h kernels/kernel.h
    kernels/memory.h kernels/random.h kernels/registry.h)
target_link_libraries(primir_kernels PUBLIC primir::core PRIVATE absl::flat_hash_map)
target_compile_options(primir_kernels PRIVATE -fno-math-errno)

primir_library(compiler PUBLIC_HEADERS compiler/check.h compiler/gradient.h compiler/report.h)
target_link_libraries(primir_compiler PUBLIC primir::kernels PRIVATE absl::flat_hash_map glog::glog)

set_source_files_properties(${PRIMIR_PROTO_SOURCES} PROPERTIES GENERATED ON)
primir_library(formats
  GENERATED ${PRIMIR_GENERATED}/onnx_forms.cc ${PRIMIR_PROTO_SOURCES}
  PUBLIC_HEADERS
    formats/mindir/model.h formats/mindir/save.h
    formats/onnx/save.h
    formats/checkpoint.h formats/file.h formats/save_options.h
    formats/onnx/load_options.h formats/onnx/model.h)
target_include_directories(primir_formats SYSTEM PRIVATE ${PRIMIR_PROTO})
target_link_libraries(primir_formats PUBLIC primir::compiler PRIVATE absl::flat_hash_map protobuf::libprotobuf-lite ZLIB::ZLIB)

primir_library(runtime PUBLIC_HEADERS runtime/cpu/device.h runtime/executable.h)
target_link_libraries(primir_runtime PUBLIC primir::compiler PRIVATE absl::flat_hash_map primir_dnnl hwy::hwy ${RE2_LIBRARY} OpenMP::OpenMP_CXX)
# The older instruction sets of x86 would add little but build time. SVE's vectors cannot be kept in arrays, as tiles are.
target_compile_definitions(primir_runtime
  PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")

if(PRIMIR_CUDA_INCLUDES)
  # NVIDIA's libraries are opened when a GPU is first asked for, and the kernels are compiled then from their text.
  file(GLOB kernel_headers CONFIGURE_DEPENDS runtime/cuda/source/*.cuh)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernel_headers})
  foreach(header IN LISTS kernel_headers)
    cmake_path(GET header FILENAME name)
    file(READ ${header} text)
    string(APPEND kernel_texts "{\"${name}\", R\"cuh(${text})cuh\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PRIMIR_GENERATED}/cuda/kernel_headers.inc CONTENT "@kernel_texts@" @ONLY)
  set_source_files_properties(runtime/cuda/kernel_headers.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set_source_files_properties(runtime/devices.cc PROPERTIES COMPILE_DEFINITIONS PRIMIR_WITH_CUDA)
  target_include_directories(primir_runtime SYSTEM PRIVATE ${PRIMIR_CUDA_INCLUDES} ${PRIMIR_GENERATED}/cuda)
  target_link_libraries(primir_runtime PRIVATE ${CMAKE_DL_LIBS})
endif()

# Only the files with tables of kernels see the list, so that changing it rebuilds no others.
if(PRIMIR_OPS)
  string(REGEX REPLACE "[; ,]+" "," kept_ops ",${PRIMIR_OPS},")
endif()
file(GLOB kernel_tables CONFIGURE_DEPENDS kernels/portable/*.cc)
set_source_files_properties(${kernel_tables} kernels/registry.cc runtime/cpu/device.cc
  PROPERTIES COMPILE_DEFINITIONS "PRIMIR_KEPT_OPS=\"${kept_ops}\"")

# Highway includes each of these once for every instruction set.
file(GLOB vector_sources CONFIGURE_DEPENDS runtime/cpu/*panels.cc runtime/cpu/vector_*.cc)
list(FILTER vector_sources EXCLUDE REGEX "/vector_kernels\\.cc$")
set_source_files_properties(${vector_sources} runtime/cpu/small_products.cc runtime/cpu/winograd.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Their inner loops run over channels or boxes, and -O2 vectorises only loops of a known length.
set_source_files_properties(kernels/portable/detection.cc kernels/portable/resize.cc kernels/portable/suppression.cc
  PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)

# The tables run once and are slow to optimise.
set_source_files_properties(${PRIMIR_GENERATED}/builtin_ops.cc ${PRIMIR_GENERATED}/onnx_forms.cc
  PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all" SKIP_PRECOMPILE_HEADERS ON)
