find_package(pybind11 CONFIG REQUIRED)

# Two modules, so that checking a model does not load oneDNN.
add_custom_target(primir_python)
function(primir_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  pybind11_add_module(${name} NO_EXTRAS ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} absl::flat_hash_map)
  add_dependencies(primir_python ${name})
  install(TARGETS ${name} DESTINATION primir COMPONENT python EXCLUDE_FROM_ALL)
endfunction()

primir_module(_native SOURCES bindings/module.cc bindings/checkpoint.cc bindings/custom_op.cc bindings/formulas.cc bindings/tracing.cc LIBRARIES primir::formats)
target_sources(_native PRIVATE bindings/flow.cc bindings/mindir_export.cc)
primir_module(_runtime SOURCES bindings/runtime.cc LIBRARIES primir::formats primir::runtime)
target_sources(_native PRIVATE bindings/export.cc bindings/plugins.cc bindings/why.cc)
target_link_libraries(_native PRIVATE ${CMAKE_DL_LIBS})
