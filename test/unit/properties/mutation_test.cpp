// The fuzzers' checks, on their seeds and on mutations of those.

#include "test/fuzz/mutation.h"

#include <filesystem>
#include <map>

#include "plugins/formats/yaml.h"
#include "test/paths.h"
#include "test/unit/properties/seeds.h"

namespace rota::properties {
namespace {

class FuzzTarget : public testing::TestWithParam<std::size_t> {
 protected:
  FuzzTarget() {
    const auto folder = std::filesystem::path(sourceDir()) / "test/fuzz/seeds" / target_.name;
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      seeds_[file.path().filename()] = loadDocument(file.path(), "the seed");
    }
  }

  bool accepts(const std::string& input) const {
    try {
      return check(target_, input);
    } catch (const fuzz::Finding& finding) {
      ADD_FAILURE() << finding.what() << "\nThe input: " << testing::PrintToString(input);
      return false;
    }
  }

  const fuzz::Target& target_ = fuzz::targets()[GetParam()];
  std::map<std::string, std::string> seeds_;
};

TEST_P(FuzzTarget, AcceptsItsSeeds) {
  ASSERT_FALSE(seeds_.empty());
  for (const auto& [name, text] : seeds_) {
    EXPECT_TRUE(accepts(text)) << name;
  }
}

TEST_P(FuzzTarget, HoldsForMutationsOfItsSeeds) {
  std::size_t accepted = 0;
  std::size_t all = 0;
  const std::uint32_t count = target_.name == "manifest" ? 500 : 1000;
  forSeeds(count, [&](Random& random) {
    std::string input = random.pick(seeds_).second;
    for (std::uint32_t left = random.among({1, 1, 2, 3}); left > 0; --left) {
      input = mutated(target_, input, random);
    }
    accepted += accepts(input) ? 1 : 0;
    ++all;
  });
  if (all >= count) {
    EXPECT_GT(accepted, all / 10) << "few mutations get past the syntax";
    EXPECT_LT(accepted, all - all / 10) << "few mutations are refused";
  }
}

INSTANTIATE_TEST_SUITE_P(Each, FuzzTarget, testing::Range<std::size_t>(0, fuzz::targets().size()),
                         [](const auto& info) {
                           std::string name = fuzz::targets()[info.param].name;
                           std::erase(name, '-');
                           return name;
                         });

}  // namespace
}  // namespace rota::properties
