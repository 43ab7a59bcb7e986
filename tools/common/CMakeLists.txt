find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(rota_tools_common STATIC ${sources})
target_link_libraries(rota_tools_common PUBLIC rota_formats PRIVATE CLI11::CLI11)
# CLI11 takes half a minute to compile, so it is kept out of the unity build.
set_source_files_properties(command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
