rota_suite(kubernetes-test LABEL unit LIBRARIES rota_kubernetes rota_formats)
