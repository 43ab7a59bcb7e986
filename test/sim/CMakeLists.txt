# The simulated clock, log and nodes, which the scenarios and core's unit tests use too.
file(GLOB world CONFIGURE_DEPENDS world/*.cpp)
add_library(rota_sim_world STATIC ${world})
target_link_libraries(rota_sim_world PUBLIC rota_core)

rota_suite(sim-test LABEL sim LIBRARIES rota_sim_world rota_replay)
file(GLOB checks CONFIGURE_DEPENDS checks/*.cpp)
target_sources(sim-test PRIVATE ${checks})
if(NOT CMAKE_CXX_FLAGS_RELEASE MATCHES -O0)
  # Unlike other tests, it takes longer to run than to compile.
  target_compile_options(sim-test PRIVATE -O2)
endif()

# The files are small, and most of their compile time is the headers that they share.
set_target_properties(rota_sim_world sim-test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
