file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(rota-doctor ${sources})
rota_add_schemas(rota-doctor)
# It spends its time waiting.
target_compile_options(rota-doctor PRIVATE -O0)
target_link_libraries(rota-doctor PRIVATE
  rota_commands rota_kubernetes rota_local rota_local_common rota_store spdlog::spdlog)
add_dependencies(rota-doctor rota-shim)
