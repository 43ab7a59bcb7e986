find_package(nlohmann_json REQUIRED)
pkg_check_modules(Yaml REQUIRED IMPORTED_TARGET yaml-cpp)
# The archive lets `rota` start without loading the C++ library.
find_library(yaml_archive libyaml-cpp.a)
if(yaml_archive)
  set_target_properties(PkgConfig::Yaml PROPERTIES INTERFACE_LINK_LIBRARIES ${yaml_archive})
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp manifests/*.cpp)
add_library(rota_formats STATIC ${sources})
target_link_libraries(rota_formats PUBLIC rota_core rota_frameworks
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::Yaml)

add_subdirectory(traces)
