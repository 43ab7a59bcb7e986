find_package(GTest REQUIRED)
include(GoogleTest)
include(suite.cmake)

add_library(test_paths STATIC paths.cpp)
target_compile_definitions(test_paths PRIVATE
  ROTA_SOURCE_DIR="${PROJECT_SOURCE_DIR}" ROTA_BUILD_DIR="${PROJECT_BINARY_DIR}")
link_libraries(test_paths)
# Assertions name their files, which would otherwise differ from clone to clone.
add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)

foreach(folder sim scenario unit/core unit/store unit/rpc unit/local unit/formats unit/tools
    unit/frameworks unit/kubernetes unit/replay unit/what_if unit/properties fuzz
    compat e2e kube package bench)
  add_subdirectory(${folder})
endforeach()

add_test(NAME layers COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/layers.cmake)

add_test(NAME quickstart
  COMMAND ${PROJECT_SOURCE_DIR}/deploy/quickstart ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set_tests_properties(quickstart PROPERTIES LABELS e2e TIMEOUT 600)

add_test(NAME digits
  COMMAND ${PROJECT_SOURCE_DIR}/deploy/examples/digits/crash-test ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_test(NAME digits-node-loss COMMAND
  ${PROJECT_SOURCE_DIR}/deploy/examples/digits/node-loss-test ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set_tests_properties(digits digits-node-loss PROPERTIES LABELS slow TIMEOUT 1800 RUN_SERIAL ON)
