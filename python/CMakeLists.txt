find_package(pybind11 CONFIG REQUIRED)

# Two modules, so that checking a model does not load oneDNN.
add_custom_target(primir_python)
function(primir_module name source)
  pybind11_add_module(${name} NO_EXTRAS ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_dependencies(primir_python ${name})
  install(TARGETS ${name} DESTINATION primir COMPONENT python EXCLUDE_FROM_ALL)
endfunction()

primir_module(_native bindings/module.cc primir::formats)
primir_module(_runtime bindings/runtime.cc primir::formats primir::runtime)
