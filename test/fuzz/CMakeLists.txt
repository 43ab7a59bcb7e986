file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(rota_fuzz_checks STATIC ${sources})
target_compile_options(rota_fuzz_checks PRIVATE -O0)
target_link_libraries(rota_fuzz_checks PUBLIC rota_replay rota_traces)

# Built with any compiler, so that it is linted and keeps up with the checks.
add_library(rota_fuzz_entry OBJECT libfuzzer/entry.cpp)
target_link_libraries(rota_fuzz_entry PUBLIC rota_fuzz_checks)

if(NOT ROTA_FUZZ)
  return()
endif()

# Only the code that an input reaches. The rest is built without optimisation, which is quick.
set(instrumented -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
  -fsanitize-coverage-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/libfuzzer/no-coverage.txt)
foreach(library rota_core rota_frameworks rota_formats rota_traces)
  # Clang reports what std::stable_sort of libstdc++ 12 does inside.
  target_compile_options(${library} PRIVATE ${instrumented} -Wno-deprecated-declarations)
endforeach()
foreach(library rota_formats rota_traces)
  target_compile_options(${library} PRIVATE -O1)
endforeach()
set_source_files_properties(${PROJECT_SOURCE_DIR}/tools/replay/export_file.cpp
  TARGET_DIRECTORY rota_replay PROPERTIES COMPILE_OPTIONS "${instrumented}")

add_executable(rota-fuzz)
set_target_properties(rota-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
target_link_libraries(rota-fuzz PRIVATE rota_fuzz_entry)
target_link_options(rota-fuzz PRIVATE -fsanitize=fuzzer,address,undefined)
