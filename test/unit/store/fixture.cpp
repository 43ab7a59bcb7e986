#include "test/unit/store/fixture.h"

#include <fstream>
#include <numeric>
#include <random>

namespace rota {

namespace fs = std::filesystem;

StoreFixture::StoreFixture() {
  std::string pattern = fs::temp_directory_path() / "rota-store-XXXXXX";
  invariant(mkdtemp(pattern.data()) != nullptr, "cannot make a temporary directory");
  scratch = pattern;
  home = scratch / "home";
  fs::create_directory(home);
}

StoreFixture::~StoreFixture() {
  disk.releaseSyncs();
  close();
  fs::remove_all(scratch);
}

void StoreFixture::open() {
  syncs.clear();
  failures.clear();
  Store::Callbacks callbacks{
      .synced = [this](Position position, Micros) { report([&] { syncs.push_back(position); }); },
      .failed = [this](const std::string& why) { report([&] { failures.push_back(why); }); },
      .note = [this](const std::string& note) { report([&] { notes += note + "\n"; }); }};
  store = std::make_unique<Store>(home, std::move(callbacks), disk.env());
  appended = positionsIn(*store).size();
}

void StoreFixture::reopen() {
  close();
  open();
}

void StoreFixture::report(const std::function<void()>& record) {
  const std::lock_guard lock(mutex_);
  record();
  reported_.notify_all();
}

Batch StoreFixture::nextBatch(std::size_t count, std::optional<JobId> job, std::size_t size) {
  Batch batch;
  while (batch.events.size() < count) {
    std::minstd_rand random(++appended);
    std::string noise(size, ' ');
    for (char& letter : noise) {
      letter = static_cast<char>('!' + random() % 90);
    }
    batch.events.push_back({.position = appended, .job = job, .body = JobResumed{noise}});
  }
  return batch;
}

void StoreFixture::commit(Batch batch) {
  store->append(std::move(batch));
  awaitAppended();
}

void StoreFixture::awaitAppended() {
  std::unique_lock lock(mutex_);
  reported_.wait(
      lock, [this] { return !failures.empty() || (!syncs.empty() && syncs.back() == appended); });
}

fs::path StoreFixture::databaseFile(const std::string& extension) const {
  fs::path largest;
  for (const auto& entry : fs::directory_iterator(home / "store/db")) {
    if (entry.path().extension() == extension &&
        (largest.empty() || entry.file_size() > fs::file_size(largest))) {
      largest = entry;
    }
  }
  return largest;
}

std::map<fs::path, std::string> StoreFixture::contents() const {
  std::map<fs::path, std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(home)) {
    files[entry] = entry.is_regular_file() ? contentOf(entry) : "";
  }
  return files;
}

Positions positionsIn(const History& history, Position after, std::optional<JobId> job) {
  Positions positions;
  history.scanEvents(after, job, [&](const Event& event) {
    positions.push_back(event.position);
    return true;
  });
  return positions;
}

Positions upTo(Position last) {
  Positions positions(last);
  std::iota(positions.begin(), positions.end(), 1);
  return positions;
}

Job jobWithId(JobId id) {
  return {.id = id, .submission = Shared(Submission{.owner = "ada", .directory = "/home/ada"})};
}

Snapshot snapshotWith(Position position, JobId jobs) {
  Snapshot snapshot{.cluster = {.position = position, .lastJob = jobs}, .jobs = {}};
  for (JobId id = 1; id <= jobs; ++id) {
    snapshot.jobs.insert(jobWithId(id));
  }
  return snapshot;
}

std::string contentOf(const fs::path& file) {
  std::string content(fs::file_size(file), '\0');
  std::ifstream(file, std::ios::binary).read(content.data(), std::ssize(content));
  return content;
}

void overwrite(const fs::path& file, const std::string& content) {
  std::ofstream(file, std::ios::binary) << content;
}

void flipByte(const fs::path& file, std::size_t offset) {
  std::string content = contentOf(file);
  content.at(offset) = static_cast<char>(~content.at(offset));
  overwrite(file, content);
}

testing::AssertionResult mentions(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << '"' << text << "\" does not mention \"" << part << '"';
}

}  // namespace rota
