rota_suite(tools-test LABEL unit LIBRARIES rota_commands)
