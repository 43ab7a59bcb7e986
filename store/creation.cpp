#include "store/creation.h"

#include <fcntl.h>
#include <openssl/rand.h>

#include "store/options.h"
#include "store/sync_mark.h"

namespace rota::store {
namespace {

constexpr int kHmacKeySize = 32;

}  // namespace

std::string randomHmacKey() {
  std::array<unsigned char, kHmacKeySize> key{};
  if (RAND_bytes(key.data(), kHmacKeySize) != 1) {
    throw std::runtime_error("cannot draw a random key for the store");
  }
  return {key.begin(), key.end()};
}

void createStore(const std::filesystem::path& home, const std::string& hmacKey,
                 const std::function<void(const Layout&, Database&)>& fill) {
  namespace fs = std::filesystem;
  const Layout layout{home / "store.new"};
  fs::remove_all(layout.root);
  fs::create_directories(layout.root);
  fs::permissions(layout.root, fs::perms::owner_all);
  writeFormat(layout);

  rocksdb::DBOptions options = databaseOptions();
  options.create_if_missing = true;
  options.create_missing_column_families = true;
  try {
    Database database(layout, options, Access::write);
    database.setHmacKey(hmacKey.empty() ? randomHmacKey() : hmacKey);
    if (fill) {
      fill(layout, database);
    }
    SyncMarkWriter(layout).close(database.end());
  } catch (const std::exception&) {
    fs::remove_all(layout.root);
    throw;
  }
  File(layout.root, O_RDONLY).sync();
  fs::rename(layout.root, Layout::ofHome(home).root);
}

}  // namespace rota::store
