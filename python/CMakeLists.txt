find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_native NO_EXTRAS bindings/module.cc)
target_link_libraries(_native PRIVATE primir::formats)
install(TARGETS _native DESTINATION primir COMPONENT python EXCLUDE_FROM_ALL)
