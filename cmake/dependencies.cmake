# With a conda environment's compiler, CMake would pair that environment's libraries with the system's headers.
cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compiler_folder)
cmake_path(GET compiler_folder PARENT_PATH compiler_prefix)
if(IS_DIRECTORY ${compiler_prefix}/conda-meta)
  list(APPEND CMAKE_PREFIX_PATH ${compiler_prefix})
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
find_package(absl QUIET)
find_package(fmt 9 QUIET)
find_package(glog QUIET)
find_package(hwy QUIET)
find_package(OpenMP REQUIRED)
# Since version 22 it needs Abseil, which only its own package file knows. Debian's has no such file.
find_package(Protobuf CONFIG QUIET)
if(Protobuf_FOUND)
  set(Protobuf_PROTOC_EXECUTABLE protobuf::protoc)
else()
  find_package(Protobuf MODULE QUIET)
endif()
find_package(ZLIB QUIET)
# oneDNN's own package file would demand OpenCL's headers, which only its GPU engine needs. Debian's RE2 has none.
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp)
find_library(DNNL_LIBRARY dnnl)
find_library(RE2_LIBRARY re2)

set(results absl_FOUND fmt_FOUND glog_FOUND hwy_FOUND Protobuf_FOUND Protobuf_PROTOC_EXECUTABLE ZLIB_FOUND DNNL_INCLUDE_DIR RE2_LIBRARY)
set(packages libabsl-dev libfmt-dev libgoogle-glog-dev libhwy-dev libprotobuf-dev protobuf-compiler zlib1g-dev libdnnl-dev libre2-dev)
foreach(result package IN ZIP_LISTS results packages)
  if(NOT ${result})
    string(APPEND missing_packages " ${package}")
  endif()
endforeach()
if(missing_packages)
  message(FATAL_ERROR "primir needs system libraries that are missing. On Debian or Ubuntu, run\n  sudo apt-get install${missing_packages}\n"
    "docs/installing.md has the steps for other systems.")
endif()

add_library(primir_dnnl INTERFACE IMPORTED)
target_include_directories(primir_dnnl INTERFACE ${DNNL_INCLUDE_DIR})
target_link_libraries(primir_dnnl INTERFACE ${DNNL_LIBRARY})

# The GPU back end needs only headers, from a toolkit or from NVIDIA's wheels. A build for deployment leaves it out.
set(cuda_hints ${PROJECT_SOURCE_DIR}/build/nvidia/nvidia/cu13 ${PROJECT_SOURCE_DIR}/build/nvidia/nvidia/cudnn
  ENV CUDA_HOME /usr/local/cuda)
find_path(CUDA_INCLUDE_DIR nvrtc.h HINTS ${cuda_hints} PATH_SUFFIXES include)
find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${cuda_hints} PATH_SUFFIXES include)
if(CUDNN_INCLUDE_DIR AND EXISTS ${CUDA_INCLUDE_DIR}/cublasLt.h AND EXISTS ${CUDA_INCLUDE_DIR}/cuda.h AND NOT PRIMIR_OPS)
  file(STRINGS ${CUDA_INCLUDE_DIR}/cuda.h is_cuda_13 REGEX "^#define CUDA_VERSION 13[0-9][0-9][0-9]")
  if(is_cuda_13)
    set(PRIMIR_CUDA_INCLUDES ${CUDA_INCLUDE_DIR} ${CUDNN_INCLUDE_DIR})
  endif()
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # The sloppiness is what ccache needs to work with precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()
