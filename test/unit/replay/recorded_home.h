#pragma once

#include <gtest/gtest.h>

#include <filesystem>

#include "core/log.h"
#include "core/state.h"

namespace rota {

/// A short history, which a test may spoil before it is stored. Job 1 is an array of two tasks
/// that finishes. Job 2 is killed, retried and killed again. Job 3 waits.
class RecordedHome : public testing::Test {
 protected:
  RecordedHome();
  ~RecordedHome() override;

  /// Applies the events as one command, and adds its batch.
  void command(std::optional<JobId> job, const std::vector<Event::Body>& bodies);
  void submit(JobId job, JobSpec spec = {});
  void store();

  std::filesystem::path home;
  State state;
  std::vector<Batch> batches;
  Snapshot snapshot;
  std::vector<std::string> digests;  // By position.

  // In `batches`.
  std::size_t firstSubmission = 0;
  std::size_t arrayEnd = 0;
};

}  // namespace rota
