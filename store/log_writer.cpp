#include "store/log_writer.h"

#include <algorithm>
#include <chrono>

namespace rota::store {
namespace {

// Past this size a sync costs little beside the write, and waiting only delays the first reply.
constexpr std::size_t kLargestGroupBytes = 1U << 20U;

}  // namespace

LogWriter::LogWriter(const Layout& layout, Database& database, DiskSpace& space,
                     const Store::Callbacks& callbacks, std::function<void()> pruned)
    : database_(database),
      space_(space),
      callbacks_(callbacks),
      pruned_(std::move(pruned)),
      mark_(layout) {
  mark_.advance(database_.end());
  worker_ = std::make_unique<Worker<Batch>>(
      [this](std::vector<Batch> batches) { write(std::move(batches)); });
}

LogWriter::~LogWriter() {
  worker_->addAll(burst_);
  worker_.reset();
  try {
    mark_.close(database_.end());
  } catch (const std::system_error& error) {
    callbacks_.note(error.what());
  }
}

void LogWriter::append(Batch batch) {
  burst_.push_back(std::move(batch));
  if (!callbacks_.afterBurst) {
    worker_->addAll(burst_);
  } else if (burst_.size() == 1) {
    callbacks_.afterBurst([this] { worker_->addAll(burst_); });
  }
}

void LogWriter::write(std::vector<Batch> batches) {
  if (failed_) {
    return;
  }
  try {
    for (const Batch& batch : batches) {
      database_.stage(batch);
      if (&batch == &batches.back() || database_.stagedBytes() >= kLargestGroupBytes) {
        commit();
      }
    }
    if (std::ranges::any_of(batches, [](const Batch& batch) {
          return batch.start > 0 || !batch.prunedJobs.empty();
        })) {
      pruned_();
    }
  } catch (const std::exception& error) {
    failed_ = true;
    callbacks_.failed(error.what());
  }
}

void LogWriter::commit() {
  space_.prepareToWrite(database_.stagedBytes());
  const auto start = std::chrono::steady_clock::now();
  database_.commit();
  const auto syncTime = std::chrono::steady_clock::now() - start;
  mark_.advance(database_.end());
  callbacks_.synced(database_.end(), syncTime / std::chrono::microseconds(1));
}

}  // namespace rota::store
