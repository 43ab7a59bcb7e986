#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "tools/replay/what_if/command.h"
#include "tools/replay/what_if/workload.h"

namespace rota::what_if {

/// Each gang's wait in seconds, in the order of their jobs.
inline std::vector<Micros> waitsOf(const Workload& workload, const GangRuns& runs) {
  std::vector<Micros> waits;
  for (const auto& [gang, run] : runs) {
    waits.push_back((run.firstStart - workload.jobs.at(gang.first - 1).time) / kSecond);
  }
  return waits;
}

/// What the command prints, or else its exit code and error.
inline std::string whatIf(const Arguments& arguments, const OpenLog& openLog = {}) {
  std::string failure;
  testing::internal::CaptureStdout();
  try {
    runCommand(whatIfCommand(openLog), arguments);
  } catch (const ProgramError& error) {
    failure = std::to_string(error.exitCode) + ": " + error.what();
  }
  return testing::internal::GetCapturedStdout() + failure;
}

class ScratchFile {
 public:
  ScratchFile(const std::string& name, const std::string& text)
      : path(testing::TempDir() + std::to_string(getpid()) + "-" + name) {
    std::ofstream(path) << text;
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { std::filesystem::remove(path); }

  const std::string path;
};

#define EXPECT_SAYS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

}  // namespace rota::what_if
