// A job means the same in each spelling of its file.

#include "core/spec.h"
#include "plugins/formats/job_file.h"
#include "plugins/formats/json.h"
#include "plugins/formats/text.h"
#include "plugins/frameworks/frameworks.h"
#include "test/unit/properties/seeds.h"

namespace rota::properties {
namespace {

std::string anyArgument(Random& random) {
  static const std::vector<std::string> kPieces{
      "a", " ", "\t", "\n", "\r", "'",    "\"",     "\\",     "\\u",    ": ",     " #",  "- ",
      "[", "}", ",",  "&a", "*a", "null", "~",      "no",     "010",    "1.10",   "<<",  "---",
      "%", "!", "|",  "学", "😀", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "\x04"};
  return anyText(random, kPieces);
}

JobSpec anyJob(Random& random) {
  JobSpec spec;
  spec.name = random.among({"train", "no", "010", "学習 😀", "a: b"});
  spec.priority = random.between(1, 1000);
  spec.retries = random.below(1000);
  spec.backoff = 1 + anyNumber(random, 48);
  spec.preemptible = random.oneIn(2);
  if (random.oneIn(2)) {
    spec.array = ArraySpec{{{random.below(5), random.between(5, 99)}}, random.between(1, 9)};
  }
  for (std::uint32_t left = random.below(4); left > 0; --left) {
    spec.env.push_back({concat("V", left), anyArgument(random)});
  }
  for (std::uint32_t left = random.between(1, 3); left > 0; --left) {
    spec.roles.push_back(
        {.name = concat("role-", left),
         .replicas = random.between(1, 9),
         .command = {"./run", anyArgument(random), anyArgument(random)},
         .resources = Resources{anyNumber(random, 20), anyNumber(random, 20) << 20,
                                random.among<std::int64_t>({0, 1, 250, 1000, 8000})}});
  }
  return spec;
}

// As it stands if it can, and otherwise in either kind of quotes.
std::string yamlText(const std::string& text, Random& random) {
  if (!text.empty() && text.find_first_not_of("anulo01.~/r") == std::string::npos) {
    return text;
  }
  if (text.find_first_of("\n\r\x04") != std::string::npos || random.oneIn(2)) {
    return jsonString(text);
  }
  return "'" + joined(split(text, '\''), "''") + "'";
}

std::string yamlOf(const Role& role, Random& random) {
  const Resources& resources = *role.resources;
  std::string text =
      concat("  ", role.name, ":\n    replicas: ", role.replicas,
             "\n    resources: {cpu: ", resources.cpu, "m, memory: ", resources.memory >> 20,
             "Mi, gpu: ", formatThousandths(resources.gpu), "}\n    command:\n");
  for (const std::string& word : role.command) {
    text += concat("      - ", yamlText(word, random), "\n");
  }
  return text;
}

std::string yamlOf(const JobSpec& spec, Random& random) {
  std::vector<std::string> fields{concat("name: ", yamlText(spec.name, random), "\n"),
                                  concat("priority: ", spec.priority, "  # A comment\n"),
                                  concat("retries: 0", spec.retries, "\n\n"),
                                  concat("backoff: ", withPlaces(spec.backoff, 3), "ms\n"),
                                  concat("preemptible: ", spec.preemptible ? "yes" : "off", "\n"),
                                  "env:\n"};
  for (const auto& [name, value] : spec.env) {
    fields.back() += concat("  ", name, ": ", yamlText(value, random), "\n");
  }
  fields.emplace_back("roles:\n");
  for (const Role& role : spec.roles) {
    fields.back() += yamlOf(role, random);
  }
  if (spec.array) {
    const auto [first, last] = spec.array->tasks[0];
    fields.push_back(concat("array: ", first, "-", last, "%", *spec.array->parallel, "\n"));
  }
  std::string text;
  while (!fields.empty()) {
    std::swap(random.pick(fields), fields.back());
    text += fields.back();
    fields.pop_back();
  }
  return text;
}

// What is not ASCII, as Python's json writes it, or else with the escapes that only YAML has.
std::string withEscapes(std::string json, bool asYaml) {
  for (const auto& [raw, escaped] : {std::pair<std::string, std::string>{"学", "\\u5b66"},
                                     {"😀", asYaml ? "\\U0001F600" : "\\ud83d\\ude00"},
                                     {"\u0085", asYaml ? "\\N" : "\\u0085"},
                                     {"\u00a0", asYaml ? "\\_" : "\\u00a0"}}) {
    for (auto at = json.find(raw); at != std::string::npos; at = json.find(raw, at)) {
      json.replace(at, raw.size(), escaped);
    }
  }
  return json;
}

TEST(AnyJob, IsTheSameInYamlAndJson) {
  forSeeds(200, [](Random& random) {
    JobSpec spec = anyJob(random);
    const std::string yaml = yamlOf(spec, random);
    const std::string json = toJson(spec, JsonLayout::indented);
    ASSERT_FALSE(resolve(spec, allFrameworks())) << yaml;
    for (const std::string& text :
         {yaml, json, "---\n" + yaml + "...\n", "\ufeff" + joined(split(yaml, '\n'), "\r\n"),
          withEscapes(json, false), withEscapes(json, true), toJson(spec)}) {
      SCOPED_TRACE(text);
      EXPECT_EQ(toJson(readJob({.text = text})), toJson(spec));
    }
  });
}

}  // namespace
}  // namespace rota::properties
