# All but main() is a library, for the unit tests.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(rota_commands STATIC ${sources})
rota_add_schemas(rota_commands)
target_link_libraries(rota_commands
  PUBLIC rota_tools_common rota_client Threads::Threads PRIVATE rota_local_common)

add_executable(rota main.cpp)
target_link_libraries(rota PRIVATE rota_commands)
if(capnp_archive AND yaml_archive)
  target_link_options(rota PRIVATE -static-libstdc++ -static-libgcc)
endif()

add_subdirectory(doctor)
