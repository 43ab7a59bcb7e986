find_library(mimalloc mimalloc REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(rotad ${sources})
target_link_libraries(rotad
  PRIVATE ${mimalloc} rota_daemon rota_dashboard rota_frameworks rota_kubernetes rota_store)
add_dependencies(rotad rota-shim)
