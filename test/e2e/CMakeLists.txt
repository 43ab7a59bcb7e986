add_library(e2e_faults MODULE faults/faults.cpp)
# Fortified headers define open() themselves.
target_compile_options(e2e_faults PRIVATE -U_FORTIFY_SOURCE -Wno-ignored-attributes)
target_link_libraries(e2e_faults PRIVATE ${CMAKE_DL_LIBS})

find_package(nlohmann_json REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS harness/*.cpp)
add_library(e2e_harness STATIC ${sources})
target_compile_options(e2e_harness PRIVATE -O0)
target_link_libraries(e2e_harness
  PUBLIC rota_local_common rota_client PRIVATE nlohmann_json::nlohmann_json Threads::Threads)

rota_suite(e2e-test LABEL e2e LIBRARIES e2e_harness rota_remote
  PROGRAMS rota rotad rota-agent rota-shim rota-replay e2e_faults)
