#include "plugins/kubernetes/output/log_copy.h"

#include <gtest/gtest.h>

#include <random>

#include "core/wording.h"

namespace rota::kube {
namespace {

class LogCopyTest : public testing::Test {
 protected:
  LogCopyTest() { std::filesystem::create_directories(layout.jobs()); }
  ~LogCopyTest() override { local::removeTree(layout.root()); }

  /// As the kubelet sends it.
  static std::string line(int second, int nanos, const std::string& text) {
    return concat("2030-01-01T00:00:", second, ".00000000", nanos, "Z ", text);
  }

  /// As a controller that has just started.
  LogCopy readAnew(const std::string& reading, std::int64_t limit = 1 << 20) const {
    LogCopy copy(layout, key, limit);
    copy.beginReading();
    copy.take(reading);
    return copy;
  }

  std::string out() const { return local::readFile(layout.out(key)).value_or(""); }
  std::string notes() const { return local::readFile(layout.err(key)).value_or(""); }

  local::Layout layout{concat(testing::TempDir(), "rota-log-copy-", getpid())};
  AttemptKey key{.job = 1, .role = "worker", .attempt = 1};
};

TEST_F(LogCopyTest, IsExactWhereverReadingsBreakAndWhateverTheTimesDo) {
  const std::vector<std::string> texts{"same\n",
                                       "same\n",
                                       "\n",
                                       " \n",
                                       std::string("\0\xff\r\n", 4),
                                       line(59, 0, "looks like a time\n"),
                                       std::string(90, 'x') + "\n"};
  for (key.job = 1; key.job <= 200; ++key.job) {
    std::mt19937 random(key.job);
    std::vector<std::string> lines;
    std::string whole;
    for (int index = 0; index < 30; ++index) {
      // Many are equal, and some go back.
      const std::string& text =
          index == 29 ? texts[0].substr(0, 3) : texts[random() % texts.size()];
      lines.push_back(line(10 + index / 4 + static_cast<int>(random() % 2),
                           static_cast<int>(random() % 2), text));
      whole += text;
    }
    for (int restarts = 8; restarts >= 0; --restarts) {
      LogCopy copy(layout, key, 1 << 20);
      const std::string since = copy.beginReading().substr(0, 19);
      std::string reading = since.empty() ? "" : "the rest of an earlier line\n";
      for (const std::string& each : lines) {
        reading += each >= since ? each : "";
      }
      reading.resize(restarts == 0 ? reading.size() : random() % (reading.size() / 2));
      for (std::size_t at = 0, size = 0; at < reading.size(); at += size) {
        size = 1 + random() % 80;
        copy.take(std::string_view(reading).substr(at, size));
      }
      ASSERT_TRUE(whole.starts_with(out())) << "seed " << key.job;
    }
    ASSERT_EQ(out(), whole) << "seed " << key.job;
    ASSERT_EQ(notes(), "");
  }
}

TEST_F(LogCopyTest, RepeatsNothingAfterAKillBetweenTheOutputAndItsCursor) {
  const std::string reading = line(10, 0, "a\n") + line(11, 0, "b\n");
  const local::Path cursor = layout.out(key).replace_extension(".cursor");
  readAnew(reading);
  const std::string older = local::readFile(cursor).value();
  readAnew(reading + line(12, 0, "c\n"));
  ASSERT_TRUE(local::writeExisting(cursor, older));
  readAnew(reading + line(12, 0, "c\n") + line(12, 0, "d\n"));
  EXPECT_EQ(out() + notes(), "a\nb\nc\nd\n");
}

TEST_F(LogCopyTest, AsksInUtcWhateverTheNodesZone) {
  EXPECT_EQ(readAnew("2030-01-01T05:30:10.5+05:30 a\n").beginReading(),
            "2030-01-01T00:00:09.000000Z");
}

TEST_F(LogCopyTest, MarksWhatARotationTook) {
  readAnew(line(10, 0, "a\n"));
  EXPECT_NE(readAnew("").doubt(), "");
  EXPECT_TRUE(readAnew(line(30, 0, "c\n")).lacksOutput());
  EXPECT_EQ(readAnew(line(30, 0, "c\n") + line(31, 0, "d\n")).doubt(), "");
  EXPECT_EQ(out(), "a\nc\nd\n");
  EXPECT_EQ(notes(),
            "\nrota: output may be missing after byte 2, as the node rotated the log while Rota "
            "could not read it.\n");
}

TEST_F(LogCopyTest, MarksWhatAPowerCutTook) {
  const std::string reading = line(10, 0, "a\n") + line(11, 0, "b\n") + line(12, 0, "c\n");
  readAnew(reading);
  std::filesystem::resize_file(layout.out(key), 2);
  EXPECT_TRUE(readAnew(reading).lacksOutput());
  EXPECT_EQ(out(), "a\nc\n");
}

TEST_F(LogCopyTest, DoesNotTakeTheKubeletsComplaintForOutput) {
  EXPECT_EQ(readAnew("unable to retrieve container logs for containerd://0a1b").doubt(),
            "the node no longer has the log");
  EXPECT_EQ(out(), "");
}

TEST_F(LogCopyTest, StopsAtTheLimitForGoodAndStillSeesNewOutput) {
  const std::string reading = line(10, 0, "abc\n") + line(11, 0, "def\n");
  EXPECT_TRUE(readAnew(reading, 6).isCut());
  LogCopy later = readAnew(reading);
  EXPECT_TRUE(later.take(line(12, 0, "ghi\n")));
  EXPECT_EQ(out(), "abc\nde");
  EXPECT_EQ(notes(),
            "\nrota: output is cut here, as it reached the limit of 6. The pod goes on.\n");
}

}  // namespace
}  // namespace rota::kube
