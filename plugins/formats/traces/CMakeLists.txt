file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(rota_traces STATIC ${sources})
target_link_libraries(rota_traces PUBLIC rota_formats)
