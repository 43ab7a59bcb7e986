#pragma once

#include "test/e2e/harness/fixture.h"

#define SKIP_FOR_LACK_OF(what)                                      \
  ASSERT_EQ(std::getenv("CI"), nullptr) << "this needs " << (what); \
  GTEST_SKIP() << "this needs " << (what)

/// Of the first node.
#define REQUIRE_FEATURE(name) \
  if (!offers(name)) {        \
    SKIP_FOR_LACK_OF(name);   \
  }

namespace rota::e2e {

class DataSite : public SiteTest {
 protected:
  void startWith(const std::string& config, const Words& flags = {}) {
    write("rota.yaml", config);
    startController(Words{"--config", "rota.yaml"} + flags);
  }

  bool offers(const std::string& feature) const {
    return mentions(json({"nodes"}).fields("0.features"), {"\"" + feature + "\""});
  }

  Result setSecret(const Words& arguments, const std::string& settings) const {
    Invocation set = invocation(Words{"rota", "secret", "set"} + arguments);
    write("settings", settings);
    set.input = work / "settings";
    return Child(std::move(set)).finish();
  }

  /// Runs it in the working directory, as the current account.
  Result sh(const std::string& script) const {
    return Child({{"/bin/sh", "-c", script}, env, work, account}).finish();
  }
};

}  // namespace rota::e2e
