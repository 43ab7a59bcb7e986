# The simulated clock, log and nodes, which the scenarios and core's unit tests use too.
file(GLOB world CONFIGURE_DEPENDS world/*.cpp)
add_library(rota_sim_world STATIC ${world})
target_compile_options(rota_sim_world PRIVATE -O0)
target_link_libraries(rota_sim_world PUBLIC rota_core)

rota_suite(sim-test LABEL sim LIBRARIES rota_sim_world rota_replay)
file(GLOB checks CONFIGURE_DEPENDS checks/*.cpp)
target_sources(sim-test PRIVATE ${checks})

# The files are small, and most of their compile time is the headers that they share.
set_target_properties(rota_sim_world sim-test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
