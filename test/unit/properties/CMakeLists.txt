rota_suite(properties-test LABEL unit LIBRARIES rota_fuzz_checks)
