rota_suite(what-if-test LABEL unit LIBRARIES rota_what_if rota_sim_world)
