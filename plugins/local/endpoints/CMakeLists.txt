# Loaded into the system's sshd, which has no sanitizer's runtime.
add_library(rota_sshd_preload MODULE preload/accounts.cpp)
target_compile_options(rota_sshd_preload PRIVATE -fno-sanitize=all)
target_link_options(rota_sshd_preload PRIVATE -fno-sanitize=all)
target_link_libraries(rota_sshd_preload PRIVATE ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(rota-endpoints ${sources} ../shim/waiting.cpp)
target_link_libraries(rota-endpoints PRIVATE rota_local_common Threads::Threads)

# The library is part of the program, so that there is no path to install, reach or quote.
set(library ${CMAKE_CURRENT_BINARY_DIR}/librota_sshd_preload${CMAKE_SHARED_MODULE_SUFFIX})
set_source_files_properties(preload_image.cpp PROPERTIES
  OBJECT_DEPENDS ${library} COMPILE_DEFINITIONS ROTA_PRELOAD_FILE="${library}")
add_dependencies(rota-endpoints rota_sshd_preload)
add_dependencies(rota-shim rota-endpoints)
