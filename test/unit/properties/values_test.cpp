// A value means the same in each of its spellings.

#include "plugins/formats/kubernetes_quantity.h"
#include "plugins/formats/text.h"
#include "plugins/formats/timestamps.h"
#include "test/unit/properties/seeds.h"

namespace rota::properties {
namespace {

constexpr std::uint32_t kValueBits = 53;

TEST(AnySize, IsTheSameInEachUnit) {
  forSeeds(2000, [](Random& random) {
    const std::uint32_t power = random.between(1, 5);
    const std::int64_t count = anyNumber(random, kValueBits - 10 * power);
    const std::int64_t bytes = count << (10 * power);
    const std::string letter(1, "KMGTP"[power - 1]);
    for (const std::string& text :
         {concat(bytes), concat(bytes, " B"), concat(bytes / 1024, "k"), concat(count, letter),
          concat(count, letter, "i"), concat(" +0", count, " ", lowered(letter), "b "),
          concat(withPlaces(count * 10, 1), letter, "iB")}) {
      EXPECT_EQ(parseBytes(text), bytes) << text;
    }
    EXPECT_EQ(parseKubernetesQuantity(concat(count, letter, "i")), static_cast<double>(bytes));
  });
}

TEST(AnyAmount, IsTheSameAsAFractionAndInThousandths) {
  forSeeds(2000, [](Random& random) {
    const std::int64_t amount = anyNumber(random, kValueBits);
    for (const std::string& text : {concat(amount, "m"), withPlaces(amount, 3),
                                    concat(amount, "e-3"), formatThousandths(amount)}) {
      EXPECT_EQ(parseThousandths(text), amount) << text;
      EXPECT_EQ(parseKubernetesQuantity(text, kWhole), static_cast<double>(amount)) << text;
    }
  });
}

TEST(AnyKubernetesQuantity, IsRoundedUp) {
  forSeeds(2000, [](Random& random) {
    const std::int64_t amount = anyNumber(random, kValueBits);
    EXPECT_EQ(parseKubernetesQuantity(concat(amount, "m")), (amount + kWhole - 1) / kWhole)
        << amount;
  });
}

TEST(AnyDuration, IsTheSameInUnitsInSecondsAndOnAClock) {
  forSeeds(2000, [](Random& random) {
    const Micros duration = anyNumber(random, kValueBits);
    const std::int64_t minutes = duration / (60 * kSecond);
    const std::int64_t hours = minutes / 60;
    const std::string seconds = withPlaces(duration % (60 * kSecond), 6);
    for (const std::string& text :
         {concat(duration, "us"), withPlaces(duration, 3) + "ms", withPlaces(duration, 6),
          concat(hours, ":", minutes % 60, ":", seconds), concat(minutes, " min ", seconds, " SEC"),
          concat(hours / 24, "d", hours % 24, "h", minutes % 60, "m", seconds, "s")}) {
      EXPECT_EQ(parseDuration(text), duration) << text;
    }
    const Micros whole = duration - duration % kSecond;
    EXPECT_EQ(parseDuration(formatDuration(whole)), whole);
  });
}

TEST(AnyTime, IsTheSameInEachZone) {
  forSeeds(2000, [](Random& random) {
    const std::chrono::microseconds time(anyNumber(random, 52));
    const Micros hours = random.below(10);
    std::string eastern = formatRfc3339(time.count() + hours * 3600 * kSecond);
    eastern.replace(eastern.size() - 1, 1, concat("+0", hours, ":00"));
    EXPECT_EQ(parseTimestamp(formatRfc3339(time.count())), time);
    EXPECT_EQ(parseTimestamp(eastern), time) << eastern;
  });
}

}  // namespace
}  // namespace rota::properties
