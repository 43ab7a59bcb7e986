# Loaded into the system's sshd, which has no sanitizer's runtime.
add_library(rota_sshd_preload MODULE preload/accounts.cpp)
target_compile_options(rota_sshd_preload PRIVATE -fno-sanitize=all)
target_link_options(rota_sshd_preload PRIVATE -fno-sanitize=all)
target_link_libraries(rota_sshd_preload PRIVATE ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /main.cpp$)
add_library(rota_endpoints STATIC ${sources} ../shim/waiting.cpp)
target_link_libraries(rota_endpoints PUBLIC rota_local_common Threads::Threads)

add_executable(rota-endpoints main.cpp)
target_link_libraries(rota-endpoints PRIVATE rota_endpoints)

# The library is part of the program, so that there is no path to install, reach or quote.
set(library ${CMAKE_CURRENT_BINARY_DIR}/librota_sshd_preload${CMAKE_SHARED_MODULE_SUFFIX})
set_source_files_properties(preload_image.cpp PROPERTIES
  OBJECT_DEPENDS ${library} COMPILE_DEFINITIONS ROTA_PRELOAD_FILE="${library}")
add_dependencies(rota_endpoints rota_sshd_preload)
add_dependencies(rota-shim rota-endpoints)
