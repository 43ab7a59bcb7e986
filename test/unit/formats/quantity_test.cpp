#include "plugins/formats/quantity.h"

#include <gtest/gtest.h>

#include "plugins/formats/kubernetes_quantity.h"

namespace rota {
namespace {

constexpr std::int64_t kGi = std::int64_t{1} << 30;

template <typename Parse>
void expectRefused(Parse parse, std::initializer_list<const char*> texts) {
  for (const char* text : texts) {
    EXPECT_THROW(parse(text), std::invalid_argument) << text;
  }
}

TEST(Quantity, SizesArePowersOf1024HoweverSpelt) {
  for (const char* text : {"1Gi", "1024Mi", "1G", "1g", "1 GB", "1GiB", "1073741824", " 1.0Gi "}) {
    EXPECT_EQ(parseBytes(text), kGi) << text;
  }
  EXPECT_EQ(parseBytes("1.5Gi"), kGi * 3 / 2);
  EXPECT_EQ(parseBytes("2e9"), 2'000'000'000);
  expectRefused(parseBytes, {"", "Gi", "-1Gi", "1X", "1,5Gi", "1Gi2", "inf", "nan", "99999Pi"});
}

TEST(Quantity, AmountsAreThousandths) {
  EXPECT_EQ(parseThousandths("2"), 2000);
  EXPECT_EQ(parseThousandths("1.001"), 1001);
  EXPECT_EQ(parseThousandths(".25"), 250);
  EXPECT_EQ(parseThousandths("250m"), 250);
  expectRefused(parseThousandths, {"", "two", "-1", "0,5", "2M", "0.0001", "1e300"});
}

TEST(Quantity, Durations) {
  for (const char* text : {"1h30m", "90m", "1.5h", "5400", "5400s", "01:30:00", "1 hour 30 min"}) {
    EXPECT_EQ(parseDuration(text), 5400 * kSecond) << text;
  }
  EXPECT_EQ(parseDuration("250ms"), 250'000);
  EXPECT_EQ(parseDuration("2d"), 172'800 * kSecond);
  EXPECT_EQ(parseDuration("0"), 0);
  expectRefused(parseDuration, {"", "h", "-1s", "1h30", "1y", "1:30", "1:2:3:4", "1e30s"});
}

TEST(Quantity, CountsAreDecimalAndWhole) {
  EXPECT_EQ(parseCount("010"), 10);
  EXPECT_EQ(parseCount("3.0"), 3);
  EXPECT_EQ(parseCountUpTo("255", 255), 255);
  EXPECT_THROW(parseCountUpTo("256", 255), std::invalid_argument);
  expectRefused(parseCount, {"", "1.5", "-1", "0x10", "3 pods", "9007199254740993"});
}

TEST(Quantity, Arrays) {
  EXPECT_EQ(parseArray("0-99%10"), (ArraySpec{{{0, 99}}, 10}));
  EXPECT_EQ(parseArray("1, 3,5-7"), (ArraySpec{{{1, 1}, {3, 3}, {5, 7}}, {}}));
  expectRefused(parseArray, {"", "1,", "9-0", "0-9%0", "0-9%", "-3", "0..9", "0-4294967296"});
}

TEST(Quantity, NamedAmounts) {
  EXPECT_EQ(parseAmount("example.com/licence=2"), (Amount{"example.com/licence", 2}));
  expectRefused(parseAmount, {"licence", "=2", "licence=", "licence=-2"});
}

TEST(Quantity, Booleans) {
  EXPECT_TRUE(parseBool("Yes"));
  EXPECT_FALSE(parseBool("FALSE"));
  expectRefused(parseBool, {"", "maybe"});
}

TEST(Quantity, LargeFractionsAreExact) {
  EXPECT_EQ(parseDuration("8701581335.412906"), 8701581335412906);
  EXPECT_EQ(parseThousandths("9007199254740.991"), 9007199254740991);
  EXPECT_EQ(parseKubernetesQuantity("4230966418201226m"), 4230966418202);
  EXPECT_EQ(parseKubernetesQuantity("1.1", 1000), 1100);
  EXPECT_EQ(parseKubernetesQuantity("1e308Ei"), std::numeric_limits<double>::max());
}

// ASan sees a read past the end.
TEST(Quantity, NeedsNoNulAfterItsText) {
  const std::vector<char> text{'1', '.', '5'};
  EXPECT_EQ(parseThousandths({text.data(), text.size()}), 1500);
  EXPECT_EQ(parseKubernetesQuantity({text.data(), text.size()}), 2);
}

}  // namespace
}  // namespace rota
