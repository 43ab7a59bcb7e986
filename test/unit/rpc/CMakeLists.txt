rota_suite(rpc-test LABEL unit LIBRARIES rota_server rota_store)
