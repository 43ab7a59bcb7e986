find_path(CAPNP_IMPORTS capnp/c++.capnp HINTS ${CAPNP_INCLUDE_DIRECTORY} REQUIRED)
add_library(schema_listing STATIC lister/listing.cpp)
target_compile_options(schema_listing PRIVATE -O0)
target_compile_definitions(schema_listing PRIVATE ROTA_CAPNP_IMPORTS="${CAPNP_IMPORTS}")
target_link_libraries(schema_listing PUBLIC CapnProto::capnpc CapnProto::capnp)

add_executable(list-schemas lister/main.cpp)
set_target_properties(list-schemas PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
target_compile_options(list-schemas PRIVATE -O0)
target_link_libraries(list-schemas PRIVATE schema_listing)

rota_suite(compat-test LABEL unit LIBRARIES schema_listing)
