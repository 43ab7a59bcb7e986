cmake_minimum_required(VERSION 3.25)
project(rota VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(ROTA_WERROR "Treat warnings as errors" OFF)
option(ROTA_FUZZ "Instrument the parsers for libFuzzer; the fuzz preset sets it" OFF)
option(ROTA_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

add_compile_options(-Wall -Wextra $<$<BOOL:${ROTA_WERROR}>:-Werror> -ffunction-sections
  -fdata-sections)
# g++ 12 raises it in error for std::optional inside KJ's promises. clang-tidy has the real cases.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
if(CMAKE_UNITY_BUILD)
  # Each source is then taken for a header.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()
add_link_options(-Wl,--as-needed -Wl,--gc-sections)
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/generated)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(CapnProto REQUIRED)
# Debian 12 gives the compiler a wrong path in its CMake package.
find_program(CAPNP capnp REQUIRED)
pkg_check_modules(Uv REQUIRED IMPORTED_TARGET libuv)
find_package(spdlog REQUIRED)

# Loading these as shared libraries takes a third of the time of `rota submit`, and of rotad's start.
foreach(library capnp capnp-rpc kj kj-async)
  find_library(${library}_archive lib${library}.a)
  if(${library}_archive)
    set_target_properties(CapnProto::${library} PROPERTIES IMPORTED_LOCATION ${${library}_archive})
  endif()
endforeach()

foreach(folder core store rpc plugins/local plugins/remote plugins/formats plugins/frameworks
    plugins/kubernetes tools/common tools/daemon tools/rota tools/rotad tools/agent
    tools/replay tools/dashboard)
  add_subdirectory(${folder})
endforeach()

if(ROTA_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()

include(deploy/install.cmake OPTIONAL)
