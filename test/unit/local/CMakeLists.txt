add_library(mock_nvml MODULE mock_nvml/mock_nvml.cpp)

rota_suite(local-test LABEL launcher
  LIBRARIES rota_local rota_local_common PkgConfig::Uv
  PROGRAMS rota-shim rota-endpoints mock_nvml)
