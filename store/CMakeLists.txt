# RocksDB's CMake package asks for the development files of everything it was built with.
pkg_check_modules(RocksDb REQUIRED IMPORTED_TARGET GLOBAL rocksdb)
find_package(OpenSSL REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(rota_store STATIC ${sources})
target_link_libraries(rota_store
  PUBLIC rota_core
  PRIVATE PkgConfig::RocksDb OpenSSL::Crypto Threads::Threads)
