add_executable(rota-codegen codegen/main.cpp codegen/field.cpp)
set_target_properties(rota-codegen PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(rota-codegen PRIVATE -O0)
target_link_libraries(rota-codegen PRIVATE CapnProto::capnp)

# Compiles the folder's schema/*.capnp to readers and builders, and to plain records, in `target`.
function(rota_add_schemas target)
  set(out ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  file(GLOB imports ${PROJECT_SOURCE_DIR}/core/schema/*.capnp)
  file(GLOB schemas CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} schema/*.capnp)
  set(generated)
  foreach(schema ${schemas})
    string(REPLACE .capnp "" stem ${out}/${schema})
    list(APPEND generated
      ${stem}.capnp.h ${stem}.capnp.c++ ${stem}.h ${stem}.codec.h ${stem}.codec.cpp)
  endforeach()
  list(TRANSFORM schemas PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE inputs)
  add_custom_command(OUTPUT ${generated}
    COMMAND ${CAPNP} compile -I . -oc++:${out} -o$<TARGET_FILE:rota-codegen>:${out}
      ${schemas}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS ${inputs} ${imports} rota-codegen
    COMMENT "Compiling the schemas of ${target}")
  target_sources(${target} PRIVATE ${generated})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp scheduler/*.cpp scheduler/policies/*.cpp)
add_library(rota_core STATIC ${sources})
rota_add_schemas(rota_core)
target_link_libraries(rota_core PUBLIC CapnProto::capnp)
# For a project that adds Rota as a subdirectory to use its client.
target_include_directories(rota_core SYSTEM INTERFACE
  $<$<NOT:$<BOOL:${PROJECT_IS_TOP_LEVEL}>>:${PROJECT_SOURCE_DIR}> ${PROJECT_BINARY_DIR}/generated)
target_compile_features(rota_core INTERFACE cxx_std_20)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS ROTA_VERSION="${PROJECT_VERSION}")
