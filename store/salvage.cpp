#include "store/salvage.h"

#include <rocksdb/sst_file_reader.h>

#include "store/errors.h"
#include "store/options.h"
#include "store/scanning.h"

namespace rota::store {
namespace {

constexpr const char* kCannotSalvage = "cannot gather what is left of the database";

bool isWholeTable(const std::filesystem::path& path) {
  rocksdb::SstFileReader table({});
  return table.Open(path).ok() && table.VerifyChecksum().ok();
}

}  // namespace

Salvage::Salvage(const Layout& damaged, std::filesystem::path scratch)
    : scratch_(std::move(scratch)) {
  rebuild(damaged);
  for (const std::string& name : badFiles_) {
    addReadablePart(damaged.database() / name);
  }
}

Salvage::~Salvage() {
  log_.reset();
  secrets_.reset();
  db_.reset();
  std::error_code ignored;
  std::filesystem::remove_all(scratch_, ignored);
}

/// From the tables and write-ahead logs alone, since the list of them may be what is damaged.
void Salvage::rebuild(const Layout& damaged) {
  namespace fs = std::filesystem;
  fs::create_directories(scratch_);
  fs::permissions(scratch_, fs::perms::owner_all);
  bool hasFiles = false;
  if (fs::exists(damaged.database())) {
    for (const fs::path& file : fs::directory_iterator(damaged.database())) {
      if (file.extension() == ".sst" && !isWholeTable(file)) {
        badFiles_.push_back(file.filename());
      } else if (file.extension() == ".sst" || file.extension() == ".log") {
        hasFiles = fs::copy_file(file, scratch_ / file.filename());
      }
    }
  }
  rocksdb::DBOptions options = databaseOptions();
  if (hasFiles) {
    require(rocksdb::RepairDB(scratch_, options, columnFamilies()), kCannotSalvage);
  }
  options.create_if_missing = true;
  options.create_missing_column_families = true;
  std::vector<rocksdb::ColumnFamilyHandle*> families;
  db_ = openRocks(options, scratch_, Access::write, families);
  log_.reset(families[0]);
  secrets_.reset(families[1]);
}

/// From each end up to the damage. A record of a whole table comes first, though it may be older.
void Salvage::addReadablePart(const std::filesystem::path& table) {
  rocksdb::SstFileReader reader({});
  if (!reader.Open(table).ok()) {
    return;
  }
  const Family& family =
      reader.GetTableProperties()->column_family_name == kSecretsFamily ? secrets_ : log_;
  const auto add = [&](const rocksdb::Iterator& record) {
    if (std::string known; db_->Get({}, family.get(), record.key(), &known).IsNotFound()) {
      require(db_->Put({}, family.get(), record.key(), record.value()), kCannotSalvage);
    }
  };
  const std::unique_ptr<rocksdb::Iterator> forward(reader.NewIterator({}));
  for (forward->SeekToFirst(); forward->Valid(); forward->Next()) {
    add(*forward);
  }
  const std::unique_ptr<rocksdb::Iterator> backward(reader.NewIterator({}));
  for (backward->SeekToLast(); backward->Valid(); backward->Prev()) {
    add(*backward);
  }
}

void Salvage::scan(const Family& family, const std::string& prefix, const Visit& visit) const {
  const std::unique_ptr<rocksdb::Iterator> record(db_->NewIterator({}, family.get()));
  for (record->Seek(prefix); isWithin(*record, prefix); record->Next()) {
    visit(record->key().ToStringView().substr(prefix.size()), record->value().ToStringView());
  }
  require(record->status(), kCannotSalvage);
}

void Salvage::scan(const std::string& prefix, const Visit& visit) const {
  scan(log_, prefix, visit);
}

void Salvage::scanSecrets(const std::string& prefix, const Visit& visit) const {
  scan(secrets_, prefix, visit);
}

}  // namespace rota::store
