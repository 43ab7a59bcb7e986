#include "test/unit/store/faulty_disk.h"

#include <rocksdb/file_system.h>

namespace rota {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

class FaultyDisk::File : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  File(FaultyDisk& disk, std::string path, std::unique_ptr<FSWritableFile> file)
      : FSWritableFileOwnerWrapper(std::move(file)), disk_(disk), path_(std::move(path)) {
    disk_.recordSynced(path_, 0);
  }

  using FSWritableFileOwnerWrapper::Append;
  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  IODebugContext* debug) override {
    return disk_.failWrites_ ? IOStatus::IOError("the write failed")
                             : target()->Append(data, options, debug);
  }

  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    disk_.waitWhileHeld();
    if (disk_.failSyncs_) {
      return IOStatus::IOError("the sync failed");
    }
    disk_.recordSynced(path_, GetFileSize(options, debug));
    return IOStatus::OK();
  }

  IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
    return Sync(options, debug);
  }

 private:
  FaultyDisk& disk_;
  std::string path_;
};

class FaultyDisk::FileSystem : public rocksdb::FileSystemWrapper {
 public:
  explicit FileSystem(FaultyDisk& disk) : FileSystemWrapper(Default()), disk_(disk) {}

  const char* Name() const override { return "FaultyDisk"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewWritableFile(path, options, file, debug);
    if (status.ok()) {
      *file = std::make_unique<File>(disk_, path, std::move(*file));
    }
    return status;
  }

 private:
  FaultyDisk& disk_;
};

FaultyDisk::FaultyDisk() : env_(rocksdb::NewCompositeEnv(std::make_shared<FileSystem>(*this))) {}

FaultyDisk::~FaultyDisk() = default;

void FaultyDisk::holdSyncs() {
  const std::lock_guard lock(mutex_);
  holding_ = true;
  held_ = false;
}

void FaultyDisk::awaitHeldSync() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return held_; });
}

void FaultyDisk::releaseSyncs() {
  const std::lock_guard lock(mutex_);
  holding_ = false;
  changed_.notify_all();
}

void FaultyDisk::cutPower() {
  const std::lock_guard lock(mutex_);
  for (const auto& [path, size] : syncedSizes_) {
    if (std::filesystem::exists(path)) {
      std::filesystem::resize_file(path, size);
    }
  }
}

void FaultyDisk::waitWhileHeld() {
  std::unique_lock lock(mutex_);
  held_ = holding_;
  changed_.notify_all();
  changed_.wait(lock, [this] { return !holding_; });
}

void FaultyDisk::recordSynced(const std::string& path, std::uint64_t size) {
  const std::lock_guard lock(mutex_);
  syncedSizes_[path] = size;
}

}  // namespace rota
