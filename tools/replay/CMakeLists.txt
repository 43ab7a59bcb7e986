add_library(rota_verify STATIC verify.cpp)
target_link_libraries(rota_verify PUBLIC rota_store)

add_executable(rota-replay main.cpp)
target_link_libraries(rota-replay PRIVATE rota_verify rota_tools_common)
