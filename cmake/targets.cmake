set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition -fno-plt)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 12 gives these falsely for inlined vectors and strings.
  add_compile_options(-Wno-array-bounds -Wno-maybe-uninitialized -Wno-restrict -Wno-stringop-overflow
    -Wno-uninitialized -Wno-aggressive-loop-optimizations)
  # Later versions give this one falsely wherever a function takes a temporary and returns a reference.
  add_compile_options($<$<VERSION_GREATER_EQUAL:$<CXX_COMPILER_VERSION>,13>:-Wno-dangling-reference>)
endif()
add_link_options(LINKER:-Bsymbolic-functions LINKER:--as-needed)
if(PRIMIR_SANITIZE OR PRIMIR_FUZZ)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(PRIMIR_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
elseif(PRIMIR_RACES)
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -g1")
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()

# Third-party headers only, so that ccache can share the result between checkouts.
set(PRIMIR_PRECOMPILED
  <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h> <absl/container/inlined_vector.h>
  <absl/functional/function_ref.h> <fmt/format.h> <algorithm> <filesystem> <functional> <map> <memory> <mutex> <numeric>
  <optional> <span> <string> <vector>)

# Compiles the sources of each folder as one file, which halves the time of a build and of clang-tidy. So the names that
# they keep to themselves must differ within a folder.
function(primir_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "\\.pb\\.cc$")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# The library primir::NAME, made of the folder mindspore/NAME. It is shared, so that all extension modules use one copy.
function(primir_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "GENERATED;PUBLIC_HEADERS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  if(NOT PRIMIR_CUDA_INCLUDES)
    list(FILTER sources EXCLUDE REGEX "/runtime/cuda/[^/]*$")
  endif()
  add_library(primir_${name} SHARED ${sources} ${arg_GENERATED})
  add_library(primir::${name} ALIAS primir_${name})
  add_dependencies(primir_${name} primir_codegen)
  set_target_properties(primir_${name} PROPERTIES EXPORT_NAME ${name})
  # Clang links its sanitizers into the program alone.
  if(NOT PRIMIR_FUZZ)
    target_link_options(primir_${name} PRIVATE LINKER:--no-undefined)
  endif()
  primir_compile_by_folder(primir_${name})
  # The header takes as long to precompile as it saves in about five files.
  if(name MATCHES "core|kernels")
    target_precompile_headers(primir_${name} PRIVATE ${PRIMIR_PRECOMPILED})
  endif()

  install(TARGETS primir_${name} EXPORT primir)
  install(TARGETS primir_${name} DESTINATION primir COMPONENT python EXCLUDE_FROM_ALL)
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${arg_PUBLIC_HEADERS})
  foreach(header IN LISTS headers)
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/primir/${folder})
  endforeach()
endfunction()
