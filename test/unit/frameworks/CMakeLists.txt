rota_suite(frameworks-test LABEL unit LIBRARIES rota_frameworks)
