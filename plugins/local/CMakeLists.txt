# What the launcher and its shims share.
file(GLOB sources CONFIGURE_DEPENDS common/*.cpp)
add_library(rota_local_common STATIC ${sources})
rota_add_schemas(rota_local_common)
target_link_libraries(rota_local_common PUBLIC rota_core)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(rota_local STATIC ${sources})
target_link_libraries(rota_local
  PUBLIC rota_core
  PRIVATE rota_local_common PkgConfig::Uv spdlog::spdlog ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS shim/*.cpp storage/*.cpp)
add_executable(rota-shim ${sources})
target_link_libraries(rota-shim PRIVATE rota_local_common)
# Symbols are bound once in the zygote, so that no shim has to copy the pages that hold them.
target_link_options(rota-shim PRIVATE -Wl,-z,now)
if(capnp_archive)
  # Each library makes each fork slower.
  target_link_options(rota-shim PRIVATE -static-libstdc++ -static-libgcc)
endif()

add_subdirectory(endpoints)
