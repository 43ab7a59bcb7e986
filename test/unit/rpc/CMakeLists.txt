rota_suite(rpc_test LABEL unit LIBRARIES rota_server rota_store)
