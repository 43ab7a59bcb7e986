#pragma once

// For the tests that run deploy/examples under the real frameworks.

#include <algorithm>

#include "test/e2e/harness/fixture.h"
#include "test/e2e/harness/isolation.h"
#include "test/e2e/harness/programs.h"
#include "test/paths.h"

namespace rota::e2e {

class ExampleTest : public SiteTest {
 protected:
  explicit ExampleTest(std::string_view host = "localhost") : isolation(host) {
    // MPI launchers look their hosts' names up, and without root there is a network to ask.
    env["RES_OPTIONS"] = "attempts:0";
  }

  /// Puts the example's files in the working directory.
  void copyExample(const std::string& name) const {
    std::filesystem::copy(Path(sourceDir()) / "deploy/examples" / name, work);
  }

  void leadPathWith(const Path& folder) { env["PATH"] = folder.string() + ":" + env["PATH"]; }

  std::string submitExample(const std::string& file, const Words& flags = {}) const {
    return linesOf(ok(Words{"submit"} + flags + Words{file})).at(0);
  }

  /// Waits until the job has finished. Returns the pod's stdout, or by default the deciding pod's.
  std::string outputOf(const std::string& job, const std::string& pod = "") const {
    constexpr int kTimedOut = 124;
    Result ended{kTimedOut, "", ""};
    for (int round = 0; round < rounds && ended.code == kTimedOut; ++round) {
      ended = rota({"wait", job, "--timeout", "50s"});
    }
    const Result logs = rota(Words{"logs", job} + (pod.empty() ? Words{} : Words{"--pod", pod}));
    if (ended.code != 0) {
      throw std::runtime_error(ended.err + rota({"why", job}).out + logs.out + logs.err);
    }
    return logs.out;
  }

  Isolation isolation;
  int rounds = 1;  // Of waiting for a job, as no one program may take a minute.
};

inline Words sortedLinesOf(const std::string& text) {
  Words lines = linesOf(text);
  std::ranges::sort(lines);
  return lines;
}

}  // namespace rota::e2e
