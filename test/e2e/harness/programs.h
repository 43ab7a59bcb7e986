#pragma once

// Other projects' programs, which tests run.

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

#include "test/paths.h"

namespace rota::e2e {

/// Where test/install-programs puts those that Debian lacks.
inline std::filesystem::path testPrograms() {
  const char* chosen = std::getenv("ROTA_TEST_PROGRAMS");
  return chosen != nullptr ? chosen : sourceDir() + "/build/programs";
}

}  // namespace rota::e2e

/// In a test or its SetUp(): skips it if there is no such file, but fails it in CI.
#define NEED_PROGRAM(file)                                                              \
  do {                                                                                  \
    if (const std::filesystem::path needed(file); !std::filesystem::exists(needed)) {   \
      if (std::getenv("CI") != nullptr) {                                               \
        FAIL() << "there is no " << needed << ", which `test/run --full` installs";     \
      }                                                                                 \
      GTEST_SKIP() << "there is no " << needed << ", which `test/run --full` installs"; \
    }                                                                                   \
  } while (false)
