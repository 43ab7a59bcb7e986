#pragma once

// How RocksDB is tuned: for little memory, a small disk, and no work while idle.

#include <rocksdb/db.h>

#include <functional>

namespace rota::store {

/// RocksDB's own errors go to `note`. It writes no log file of its own.
rocksdb::DBOptions databaseOptions(std::function<void(const std::string&)> note = {});

/// The default column family, then that of secrets.
std::vector<rocksdb::ColumnFamilyDescriptor> columnFamilies();

rocksdb::Options snapshotOptions();

}  // namespace rota::store
