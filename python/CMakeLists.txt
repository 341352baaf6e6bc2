find_package(pybind11 CONFIG REQUIRED)

# Two modules, so that checking a model does not load oneDNN.
add_custom_target(primir_python)
function(primir_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  pybind11_add_module(${name} NO_EXTRAS ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} absl::flat_hash_map)
  primir_compile_by_folder(${name})
  add_dependencies(primir_python ${name})
  install(TARGETS ${name} DESTINATION primir COMPONENT python EXCLUDE_FROM_ALL)
endfunction()

file(GLOB native_sources CONFIGURE_DEPENDS bindings/*.cc)
list(FILTER native_sources EXCLUDE REGEX "/runtime\\.cc$")
primir_module(_native SOURCES ${native_sources} LIBRARIES primir::formats ${CMAKE_DL_LIBS})
primir_module(_runtime SOURCES bindings/runtime.cc LIBRARIES primir::formats primir::runtime)
