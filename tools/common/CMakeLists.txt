find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(rota_tools_common STATIC ${sources})
target_link_libraries(rota_tools_common PUBLIC rota_formats PRIVATE CLI11::CLI11)
# CLI11 takes half a minute to optimise, and reads a dozen words.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
