#pragma once

#include <gtest/gtest.h>

#include "test/e2e/harness/site.h"

namespace rota::e2e {

/// Whatever a test does, the log that it leaves must pass `rota-replay verify`.
class SiteTest : public testing::Test, protected Site {
 protected:
  void TearDown() override {
    if (HasFailure() && controller) {
      std::cerr << "The last controller said:\n" << controller->err();
    }
    for (const auto& [name, agent] : agents) {
      if (HasFailure()) {
        std::cerr << "The last agent of " << name << " said:\n" << agent->err();
      }
    }
    killEverything();
    account.clear();
    if (std::filesystem::exists(home / "store")) {
      const Result verdict = run({"rota-replay", "verify", home});
      EXPECT_EQ(verdict.code, 0) << verdict;
    }
  }
};

class ControllerTest : public SiteTest {
 protected:
  void SetUp() override { startController(); }
};

/// A controller whose nodes are agents alone.
class ClusterTest : public SiteTest {
 protected:
  void SetUp() override { startController({"--no-local-node"}); }
};

inline testing::AssertionResult mentions(const std::string& text, const Words& parts) {
  for (const std::string& part : parts) {
    if (text.find(part) == std::string::npos) {
      return testing::AssertionFailure() << "\"" << part << "\" is not in:\n" << text;
    }
  }
  return testing::AssertionSuccess() << "it is in:\n" << text;
}

/// It exited with `code`, printed nothing, and said `parts` on stderr.
inline testing::AssertionResult fails(const Result& result, int code, const Words& parts) {
  if (result.code != code || !result.out.empty()) {
    return testing::AssertionFailure() << result;
  }
  return mentions(result.err, parts);
}

/// Waits until it has written this to stderr.
inline void awaitMessage(const Child& child, const std::string& text) {
  until("the message \"" + text + "\"",
        [&] { return child.err().find(text) != std::string::npos; });
}

/// The job's conditions that are true.
inline Words conditionsOf(const Json& job) {
  return job["conditions"].where("status", "true").each("type");
}

/// What `seq first last` prints.
inline std::string sequence(int first, int last) {
  std::string text;
  for (int number = first; number <= last; ++number) {
    text += std::to_string(number) + "\n";
  }
  return text;
}

}  // namespace rota::e2e
