// Today's schemas against those of each release, and the check itself against planted changes.

#include <gtest/gtest.h>

#include <set>

#include "test/compat/lister/listing.h"
#include "test/paths.h"

namespace rota::compat {
namespace {

using Sentences = std::vector<std::string>;

const std::filesystem::path kKeptSets = sourceDir() + "/test/compat/schemas";

/// Changes that break nothing, each with the reason.
const std::set<std::string> kHarmless{
    // Only its JSON differs, and no program prints a job's variables.
    "GivenEnvironment.roles was `@1 List(RoleEnvironment) at 1 $object(values)` "
    "and is `@1 List(RoleEnvironment) at 1 $object(records)`",
};

TEST(Schemas, AreCompatibleWithEveryKeptSet) {
  const Listing today = listingOf(schemasUnder(sourceDir()));
  int sets = 0;
  for (const auto& entry : std::filesystem::directory_iterator(kKeptSets)) {
    const Listing kept = readListing(entry.path());
    for (const char* type : {"Event", "User", "Agent", "AttemptNote"}) {
      EXPECT_TRUE(kept.contains(type)) << entry.path() << " lacks " << type;
    }
    for (const std::string& problem : breaksOf(kept, today)) {
      EXPECT_TRUE(kHarmless.contains(problem))
          << "since " << entry.path().stem().string() << ", " << problem
          << "\ndocs/upgrades.md says what may change.";
    }
    ++sets;
  }
  EXPECT_GT(sets, 0);
}

constexpr const char* kSample = R"(@0xd3a5f1c2b4e69780;
using R = import "/core/schema/annotations.capnp";
enum Color $R.capitalized { red @0; green @1; }
struct Spare {}
struct Pair { name @0 :Text; value @1 :Text; }
struct Thing {
  count @0 :UInt32 = 7;
  size @1 :UInt32;
  wait @2 :Int64 $R.duration;
  label @3 :Text = "none";
  color @4 :Color = green;
  pairs @5 :List(Pair) $R.object;
  first @6 :Pair $R.optional;
  sizes @7 :List(UInt8) = [1, 2];
}
struct Shape { id @0 :Bool; union { dot @1 :Void; line @2 :Text; } }
interface Desk { ask @0 (what :Text) -> (thing :Thing); leave @1 () -> (); }
)";

struct Change {
  const char* name;
  std::string from;
  std::string to;
  Sentences beginnings;  ///< Of what the check says. None if the change is compatible.
};

std::ostream& operator<<(std::ostream& stream, const Change& change) {
  return stream << change.name;
}

Listing listingWith(const std::string& sample) {
  constexpr const char* kMarks = "core/schema/annotations.capnp";
  return listingOf({{kMarks, schemasUnder(sourceDir()).at(kMarks)}, {"sample.capnp", sample}});
}

using PlantedChange = testing::TestWithParam<Change>;

TEST_P(PlantedChange, IsJudged) {
  const Change& change = GetParam();
  std::string changed = kSample;
  changed.replace(changed.find(change.from), change.from.size(), change.to);
  const Sentences said = breaksOf(listingWith(kSample), listingWith(changed));
  ASSERT_EQ(said.size(), change.beginnings.size()) << testing::PrintToString(said);
  for (std::size_t i = 0; i < said.size(); ++i) {
    EXPECT_TRUE(said[i].starts_with(change.beginnings[i])) << said[i];
  }
}

const std::vector<Change> kBreaking{
    {"StructRemoved", "struct Spare {}", "", {"Spare is gone"}},
    {"StructMadeAnEnum", "struct Spare {}", "enum Spare { a @0; }", {"Spare was `struct`"}},
    {"FieldRemoved", "sizes @7 :List(UInt8) = [1, 2];", "", {"Thing.sizes is gone"}},
    {"FieldRenamed", "size @1", "bytes @1", {"Thing.size is gone"}},
    {"FieldsRenumbered",
     "name @0 :Text; value @1",
     "name @1 :Text; value @0",
     {"Pair.name was `@0 text at 0` and is `@1 text at 1`", "Pair.value was"}},
    {"FieldRetyped", "size @1 :UInt32", "size @1 :Int32", {"Thing.size was"}},
    {"FieldMovedByAnother",
     "count @0 :UInt32",
     "count @0 :UInt64",
     {"Thing.color was", "Thing.count was",
      "Thing.size was `@1 uint32 at 1` and is `@1 uint32 at 2`", "Thing.wait was"}},
    {"ElementsRetyped", "List(UInt8)", "List(Int8)", {"Thing.sizes was"}},
    {"NumberDefault", "= 7", "= 8", {"Thing.count was"}},
    {"FirstDefault", "size @1 :UInt32", "size @1 :UInt32 = 1", {"Thing.size was"}},
    {"TextDefault", "\"none\"", "\"some\"", {"Thing.label was"}},
    {"EnumDefault", "= green", "= red", {"Thing.color was"}},
    {"ListDefault", "[1, 2]", "[1, 3]", {"Thing.sizes was"}},
    {"UnitChanged", "$R.duration", "$R.time", {"Thing.wait was"}},
    {"NoLongerOptional", "$R.optional", "", {"Thing.first was"}},
    {"Flattened", "$R.optional", "$R.optional $R.flatten", {"Thing.first was"}},
    {"NoLongerAnObject", "$R.object", "", {"Thing.pairs was"}},
    {"PairGrown", "value @1 :Text;", "value @1 :Text; note @2 :Text;", {"Thing.pairs was"}},
    {"NoLongerCapitalized", "$R.capitalized", "", {"Color was"}},
    {"EnumerantRenamed", "red @0", "pink @0", {"Color.red is gone"}},
    {"EnumerantInserted",
     "green @1;",
     "blue @1; green @2;",
     {"Color.green was `@1` and is `@2`", "Thing.color was"}},
    {"FieldPutInAUnion",
     "sizes @7 :List(UInt8) = [1, 2];",
     "union { sizes @7 :List(UInt8) = [1, 2]; none @8 :Void; }",
     {"Thing.sizes was"}},
    {"UnionDissolved",
     "union { dot @1 :Void; line @2 :Text; }",
     "dot @1 :Void; line @2 :Text;",
     {"Shape.dot was", "Shape.line was"}},
    {"InterfaceRenamed", "Desk", "Counter", {"Desk is gone"}},
    {"InterfaceGivenAnotherId", "Desk", "Desk @0xc1d2e3f4a5b69788", {"Desk was"}},
    {"MethodRemoved", "leave @1 () -> ();", "", {"Desk.leave is gone"}},
    {"MethodInserted", "leave @1", "sit @1 () -> (); leave @2", {"Desk.leave was"}},
    {"ParameterInserted", "(what :Text)", "(who :Text, what :Text)", {"Desk.ask.in.what was"}},
    {"ResultRetyped", "thing :Thing", "thing :Pair", {"Desk.ask.out.thing was"}},
};

const std::vector<Change> kCompatible{
    {"StructAdded", "struct Spare {}", "struct Spare {} struct More {}", {}},
    {"FieldAppended", "size @1 :UInt32;", "size @1 :UInt32; more @8 :Bool = true;", {}},
    {"EnumerantAppended", "green @1;", "green @1; blue @2;", {}},
    {"UnionGrown", "line @2 :Text;", "line @2 :Text; ring @3 :UInt64;", {}},
    {"MethodAppended", "leave @1 () -> ();", "leave @1 () -> (); sit @2 () -> ();", {}},
    {"ParameterAppended", "(what :Text)", "(what :Text, who :Text)", {}},
    {"ZeroSpeltOut", "size @1 :UInt32", "size @1 :UInt32 = 0", {}},
    {"MarkForCxxAlone", "struct Pair", "struct Pair $R.ordered", {}},
    {"OptionalMadeShared", "$R.optional", "$R.shared", {}},
};

INSTANTIATE_TEST_SUITE_P(Breaking, PlantedChange, testing::ValuesIn(kBreaking),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Compatible, PlantedChange, testing::ValuesIn(kCompatible),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace rota::compat
