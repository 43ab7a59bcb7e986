#pragma once

#include <gtest/gtest.h>

#include "core/invariant.h"
#include "store/store.h"
#include "store/stored_history.h"
#include "test/unit/store/faulty_disk.h"

namespace rota {

using Positions = std::vector<Position>;

/// A store in a fresh home, and what it has reported.
class StoreFixture : public testing::Test {
 protected:
  StoreFixture();
  ~StoreFixture() override;

  void open();
  void close() { store.reset(); }
  void reopen();

  /// The next `count` events, for `job`, each with `size` bytes that do not compress.
  Batch nextBatch(std::size_t count = 1, std::optional<JobId> job = {}, std::size_t size = 16);

  /// Appends, and waits for the sync or a failure.
  void commit(Batch batch);
  void awaitAppended();

  /// The largest file of this kind in the database.
  std::filesystem::path databaseFile(const std::string& extension) const;

  /// Every file in the home, with its content.
  std::map<std::filesystem::path, std::string> contents() const;

  std::filesystem::path scratch;
  std::filesystem::path home;
  FaultyDisk disk;
  std::unique_ptr<Store> store;
  Position appended = 0;

  // To be read after awaitAppended() or close().
  Positions syncs;
  std::vector<std::string> failures;
  std::string notes;

 private:
  void report(const std::function<void()>& record);

  std::mutex mutex_;
  std::condition_variable reported_;
};

Positions positionsIn(const History& history, Position after = 0, std::optional<JobId> job = {});
Positions upTo(Position last);
Job jobWithId(JobId id);
Snapshot snapshotWith(Position position, JobId jobs);

std::string contentOf(const std::filesystem::path& file);
void overwrite(const std::filesystem::path& file, const std::string& content);
void flipByte(const std::filesystem::path& file, std::size_t offset);

/// The message of what `action` throws, or nothing.
template <typename Error>
std::string messageOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

testing::AssertionResult mentions(const std::string& text, const std::string& part);

}  // namespace rota
