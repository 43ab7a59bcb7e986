file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(rota_what_if STATIC ${sources})
rota_add_schemas(rota_what_if)
target_link_libraries(rota_what_if PUBLIC rota_traces rota_tools_common)
