set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition -fno-plt)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 12 gives these falsely for inlined vectors and strings.
  add_compile_options(-Wno-array-bounds -Wno-maybe-uninitialized -Wno-restrict -Wno-stringop-overflow)
endif()
add_link_options(LINKER:-Bsymbolic-functions LINKER:--as-needed)
if(PRIMIR_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

# Third-party headers only, so that ccache can share the result between checkouts.
set(PRIMIR_PRECOMPILED
  <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h> <absl/container/inlined_vector.h>
  <absl/functional/function_ref.h> <fmt/format.h> <algorithm> <filesystem> <functional> <map> <memory> <mutex> <numeric>
  <optional> <span> <string> <vector>)

# The library primir::NAME, made of the folder mindspore/NAME. It is shared, so that all extension modules use one copy.
function(primir_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "GENERATED;PUBLIC_HEADERS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  add_library(primir_${name} SHARED ${sources} ${arg_GENERATED})
  add_library(primir::${name} ALIAS primir_${name})
  add_dependencies(primir_${name} primir_codegen)
  set_target_properties(primir_${name} PROPERTIES EXPORT_NAME ${name})
  target_link_options(primir_${name} PRIVATE LINKER:--no-undefined)
  target_precompile_headers(primir_${name} PRIVATE ${PRIMIR_PRECOMPILED})

  install(TARGETS primir_${name} EXPORT primir)
  install(TARGETS primir_${name} DESTINATION primir COMPONENT python EXCLUDE_FROM_ALL)
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${arg_PUBLIC_HEADERS})
  foreach(header IN LISTS headers)
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/primir/${folder})
  endforeach()
endfunction()
