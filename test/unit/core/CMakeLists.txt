rota_suite(core-test LABEL unit LIBRARIES rota_sim_world)
set_target_properties(core-test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
