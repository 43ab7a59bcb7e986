# All but main() is a library, for the unit tests.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(rota_replay STATIC ${sources})
rota_add_schemas(rota_replay)
target_link_libraries(rota_replay PUBLIC rota_store rota_tools_common)

add_subdirectory(what_if)

add_executable(rota-replay main.cpp)
target_link_libraries(rota-replay PRIVATE rota_dashboard rota_replay rota_what_if)
