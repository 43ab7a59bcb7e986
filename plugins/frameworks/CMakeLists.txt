file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(rota_frameworks STATIC ${sources})
target_link_libraries(rota_frameworks PUBLIC rota_core)
