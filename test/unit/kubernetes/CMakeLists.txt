rota_suite(kubernetes-test LABEL unit LIBRARIES rota_kubernetes rota_formats)
target_sources(kubernetes-test PRIVATE
  ${PROJECT_SOURCE_DIR}/plugins/kubernetes/pod_programs/account.cpp)
