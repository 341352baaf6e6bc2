find_package(Python 3.11 REQUIRED COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
find_package(absl REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(glog REQUIRED)
find_package(hwy REQUIRED)
find_package(OpenMP REQUIRED)
find_package(Protobuf REQUIRED)
find_package(ZLIB REQUIRED)

# oneDNN's own package file would demand OpenCL's headers, which only its GPU engine needs.
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp REQUIRED)
find_library(DNNL_LIBRARY dnnl REQUIRED)
add_library(primir_dnnl INTERFACE IMPORTED)
target_include_directories(primir_dnnl INTERFACE ${DNNL_INCLUDE_DIR})
target_link_libraries(primir_dnnl INTERFACE ${DNNL_LIBRARY})

# Debian's RE2 has no package file.
find_library(RE2_LIBRARY re2 REQUIRED)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # The sloppiness is what ccache needs to work with precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()
