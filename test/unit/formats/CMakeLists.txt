rota_suite(formats-test LABEL unit LIBRARIES rota_formats)
