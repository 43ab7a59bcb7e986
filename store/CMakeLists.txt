# RocksDB's CMake package asks for the development files of everything it was built with.
pkg_check_modules(RocksDb REQUIRED IMPORTED_TARGET GLOBAL rocksdb)
find_package(OpenSSL REQUIRED)
# The archive loads sooner and in less memory. It needs the compressors that Debian builds it with.
find_library(rocksdb_archive librocksdb.a)
if(rocksdb_archive)
  set_target_properties(PkgConfig::RocksDb PROPERTIES
    INTERFACE_LINK_LIBRARIES "${rocksdb_archive};snappy;z;bz2;lz4;zstd;${CMAKE_DL_LIBS}")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(rota_store STATIC ${sources})
target_link_libraries(rota_store
  PUBLIC rota_core
  PRIVATE PkgConfig::RocksDb OpenSSL::Crypto Threads::Threads)
