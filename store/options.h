#pragma once

// How RocksDB is tuned: for little memory, a small disk, and no work while idle.

#include <rocksdb/db.h>

#include <functional>

namespace rota::store {

/// RocksDB's own errors go to `note`. It writes no log file of its own.
rocksdb::DBOptions databaseOptions(std::function<void(const std::string&)> note = {});

/// The default column family, then that of secrets.
std::vector<rocksdb::ColumnFamilyDescriptor> columnFamilies();

enum class Access : std::uint8_t { read, write };

/// The caller owns `families`, which are as columnFamilies() lists them.
std::unique_ptr<rocksdb::DB> openRocks(const rocksdb::DBOptions& options, const std::string& path,
                                       Access access,
                                       std::vector<rocksdb::ColumnFamilyHandle*>& families);

rocksdb::Options snapshotOptions();

}  // namespace rota::store
