# What deploy/images/tools puts into the tools image.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(storage ${PROJECT_SOURCE_DIR}/plugins/local/storage)
add_executable(rota-pod ${sources} ${storage}/copy.cpp ${storage}/rclone.cpp ${storage}/tool.cpp)
# By their files, since the targets would bring Cap'n Proto's shared libraries.
foreach(archive rota_endpoints rota_local_common rota_core)
  add_dependencies(rota-pod ${archive})
  target_link_libraries(rota-pod PRIVATE $<TARGET_FILE:${archive}>)
endforeach()
target_link_libraries(rota-pod PRIVATE capnp kj Threads::Threads)

add_executable(rota-sudo sudo/main.cpp)

# They run in any image, whatever its libc and LD_PRELOAD. A sanitizer cannot be linked that way.
if(NOT CMAKE_CXX_FLAGS_RELEASE MATCHES -fsanitize)
  target_link_options(rota-pod PRIVATE -static)
  target_link_options(rota-sudo PRIVATE -static)
endif()

add_library(rota_ssh_accounts MODULE ssh_accounts/accounts.cpp)
set_target_properties(rota_ssh_accounts PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_compile_options(rota_ssh_accounts PRIVATE -fno-sanitize=all)
target_link_options(rota_ssh_accounts PRIVATE -fno-sanitize=all)
add_dependencies(rota-pod rota-sudo rota_ssh_accounts)
