#pragma once

#include <rocksdb/db.h>

#include <functional>

#include "store/layout.h"

namespace rota::store {

/// Every record of a damaged database that can still be read, in a scratch folder that it removes.
class Salvage {
 public:
  using Visit = std::function<void(std::string_view restOfKey, std::string_view value)>;

  Salvage(const Layout& damaged, std::filesystem::path scratch);
  Salvage(const Salvage&) = delete;
  Salvage& operator=(const Salvage&) = delete;
  ~Salvage();

  /// The table files of which some or all could not be read.
  const std::vector<std::string>& badFiles() const { return badFiles_; }

  /// In order of their keys.
  void scan(const std::string& prefix, const Visit& visit) const;
  void scanSecrets(const std::string& prefix, const Visit& visit) const;

 private:
  using Family = std::unique_ptr<rocksdb::ColumnFamilyHandle>;

  void rebuild(const Layout& damaged);
  void addReadablePart(const std::filesystem::path& table);
  void scan(const Family& family, const std::string& prefix, const Visit& visit) const;

  std::filesystem::path scratch_;
  std::vector<std::string> badFiles_;
  std::unique_ptr<rocksdb::DB> db_;
  Family log_;
  Family secrets_;
};

}  // namespace rota::store
