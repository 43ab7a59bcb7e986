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
