// Plays each file of stories/. With ROTA_REGENERATE=1, writes what happened into the file.

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "test/paths.h"
#include "test/scenario/story.h"

namespace rota::sim {
namespace {

const std::filesystem::path kStories = sourceDir() + "/test/scenario/stories";

std::vector<std::string> storyNames() {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(kStories)) {
    names.insert(entry.path().stem());
  }
  return {names.begin(), names.end()};
}

/// The same comments and commands, with what they give now in place of what was expected.
std::string retell(const std::string& text) {
  Story story;
  std::istringstream lines(text);
  std::string retold;
  std::string output;
  for (std::string line; std::getline(lines, line);) {
    retold += line + "\n";
    if (line == "----") {
      retold += std::exchange(output, {});
      while (std::getline(lines, line) && !line.empty()) {
      }
      retold += lines.peek() == EOF ? "" : "\n";
    } else if (!line.empty() && !line.starts_with('#')) {
      try {
        output += story.play(line);
      } catch (const std::exception& error) {
        throw std::runtime_error(line + ": " + error.what());
      }
    }
  }
  return output.empty() ? retold : retold + "----\n" + output;
}

class Scenario : public testing::TestWithParam<std::string> {};

TEST_P(Scenario, GoesAsWritten) {
  const std::filesystem::path path = kStories / (GetParam() + ".txt");
  std::ostringstream written;
  written << std::ifstream(path).rdbuf();
  ASSERT_NE(written.str(), "") << path;
  const std::string retold = retell(written.str());
  const char* regenerate = std::getenv("ROTA_REGENERATE");
  if (regenerate != nullptr && regenerate == std::string_view("1")) {
    ASSERT_TRUE(std::ofstream(path) << retold << std::flush) << path;
  } else {
    EXPECT_EQ(written.str(), retold)
        << "If this is meant, run again with ROTA_REGENERATE=1 and read the diff of " << path;
  }
}

INSTANTIATE_TEST_SUITE_P(Stories, Scenario, testing::ValuesIn(storyNames()),
                         [](const auto& story) { return story.param; });

}  // namespace
}  // namespace rota::sim
