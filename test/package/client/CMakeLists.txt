# A project outside the tree. ../find-package copies it away and builds it.
cmake_minimum_required(VERSION 3.25)
project(submitter LANGUAGES CXX)

find_package(Rota REQUIRED)
add_executable(submitter submitter.cpp)
target_link_libraries(submitter PRIVATE Rota::client)
file(WRITE ${PROJECT_BINARY_DIR}/schema-dir "${Rota_SCHEMA_DIR}")
