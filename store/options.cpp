#include "store/options.h"

#include <rocksdb/cache.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/version.h>

#include <cstdio>

#include "store/errors.h"
#include "store/keys.h"

namespace rota::store {
namespace {

constexpr std::size_t kKibibyte = 1024;
constexpr std::size_t kMebibyte = 1024 * kKibibyte;

// Fixed, so that a newer RocksDB does not write tables that 7.8 cannot read.
constexpr std::uint32_t kTableFormat = 5;

class ErrorLogger : public rocksdb::Logger {
 public:
  explicit ErrorLogger(std::function<void(const std::string&)> note)
      : Logger(rocksdb::ERROR_LEVEL), note_(std::move(note)) {}

  using Logger::Logv;
  void LogHeader(const char* /*format*/, va_list /*arguments*/) override {}
  void Logv(const char* format, va_list arguments) override {
    std::array<char, kKibibyte> line{};
    if (note_ && std::vsnprintf(line.data(), line.size(), format, arguments) > 0) {
      note_(std::string("RocksDB: ") + line.data());
    }
  }

 private:
  std::function<void(const std::string&)> note_;
};

// Indexes and filters are read in parts, through the cache, so memory does not grow with history.
rocksdb::BlockBasedTableOptions tableOptions() {
  rocksdb::BlockBasedTableOptions table;
  table.format_version = kTableFormat;
  table.block_size = 8 * kKibibyte;
  table.block_cache = rocksdb::NewLRUCache(4 * kMebibyte, /*num_shard_bits=*/0);
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(/*bits_per_key=*/10));
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = true;
  table.cache_index_and_filter_blocks = true;
  return table;
}

}  // namespace

rocksdb::DBOptions databaseOptions(std::function<void(const std::string&)> note) {
  rocksdb::DBOptions options;
  options.info_log = std::make_shared<ErrorLogger>(std::move(note));
  // Stops at the first bad record. The sync mark says whether that was a torn tail.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kPointInTimeRecovery;
  // Rewrites and syncs what it recovers, which after a kill may be in the page cache only.
  options.avoid_flush_during_recovery = false;
  options.max_bgerror_resume_count = 0;
  options.max_total_wal_size = 3 * kMebibyte / 2;
  options.max_manifest_file_size = 4 * kMebibyte;
  options.allow_fallocate = false;
  // A reader keeps its view by holding every table open.
  options.max_open_files = -1;
  options.max_file_opening_threads = 1;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

std::vector<rocksdb::ColumnFamilyDescriptor> columnFamilies() {
  rocksdb::ColumnFamilyOptions log;
  log.table_factory.reset(rocksdb::NewBlockBasedTableFactory(tableOptions()));
  log.compression = rocksdb::kLZ4Compression;
  // A start reads the last of these again, twice.
  log.write_buffer_size = 1 * kMebibyte;
  log.max_write_buffer_number = 6;
  // Each submission looks for a request key that is not there.
  log.memtable_whole_key_filtering = true;
  log.memtable_prefix_bloom_size_ratio = 0.02;
  log.ttl = 0;
  // Files and levels start small, so that a compaction needs little free space on a small disk.
  log.level_compaction_dynamic_level_bytes = false;
  log.max_bytes_for_level_base = 4 * kMebibyte;
  log.target_file_size_base = 1 * kMebibyte;
  log.target_file_size_multiplier = 4;

  return {{rocksdb::kDefaultColumnFamilyName, log}, {kSecretsFamily, log}};
}

std::unique_ptr<rocksdb::DB> openRocks(const rocksdb::DBOptions& options, const std::string& path,
                                       Access access,
                                       std::vector<rocksdb::ColumnFamilyHandle*>& families) {
#if ROCKSDB_MAJOR >= 10
  std::unique_ptr<rocksdb::DB> opened;
#else
  rocksdb::DB* opened = nullptr;
#endif
  require(access == Access::write
              ? rocksdb::DB::Open(options, path, columnFamilies(), &families, &opened)
              : rocksdb::DB::OpenForReadOnly(options, path, columnFamilies(), &families, &opened),
          "cannot open ", path);
  return std::unique_ptr<rocksdb::DB>(std::move(opened));  // NOLINT(performance-move-const-arg)
}

rocksdb::Options snapshotOptions() {
  rocksdb::BlockBasedTableOptions table;
  table.format_version = kTableFormat;
  table.block_size = 64 * kKibibyte;
  table.no_block_cache = true;
  rocksdb::Options options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.compression = rocksdb::kLZ4Compression;
  // One large sync at the end would hold up the log's.
  options.bytes_per_sync = 1 * kMebibyte;
  return options;
}

}  // namespace rota::store
