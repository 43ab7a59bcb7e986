rota_suite(store-test LABEL unit LIBRARIES rota_store PkgConfig::RocksDb)
