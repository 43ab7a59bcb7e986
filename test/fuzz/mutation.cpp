#include "test/fuzz/mutation.h"

#include <algorithm>

#include "plugins/formats/text.h"

namespace rota::fuzz {
namespace {

using namespace std::string_view_literals;

// Values at the edge of a type or a limit.
constexpr std::string_view kEdgeNumbers =
    "0 1 2 3 7 -1 0.5 0.0004 1e-9 010 255 256 65535 65536 100001 2147483647 2147483648 4294967295 "
    "4294967296 9007199254740991 9007199254740.991 9223372036854775807 -9223372036854775808 "
    "18446744073709551615 1e19 1e308";

// Words and bytes that some reader gives a meaning.
constexpr std::string_view kEdgeWords =
    "null ~ true no nan inf {} [] [[]] [{}] \"\" '' \"\\0\" \\u0000 \\ud83d \\ud83d\\ude00 \\u0085 "
    "\\u00a0 \\n \\u &a *a <<: !!str ? | > --- # $(A) $$ {user} / .. ../x a=b a:b 1Ei 3650d \" , ; "
    "\t \r \0 \x7f \xff \xef\xbb\xbf \xff\xfe \u00e9 \u0085 \u2028"sv;

struct Span {
  std::size_t at = 0;
  std::size_t size = 0;
};

// Never empty. With `leads`, only the runs that begin with one of those.
std::vector<Span> runsBetween(std::string_view text, std::string_view separators,
                              std::string_view leads = "") {
  std::vector<Span> runs;
  for (std::size_t at = text.find_first_not_of(separators); at < text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, at), text.size());
    if (leads.empty() || leads.find(text[at]) != std::string_view::npos) {
      runs.push_back({at, end - at});
    }
    at = text.find_first_not_of(separators, end);
  }
  return runs.empty() ? std::vector<Span>(1) : runs;
}

std::string_view anyWordOf(std::string_view words, sim::Random& random) {
  const auto all = split(words, ' ');
  return random.pick(all);
}

void changeWord(std::string& text, sim::Random& random) {
  const bool isNumber = random.oneIn(2);
  const auto words = runsBetween(text, " \t\r\n,;:\"[]{}", isNumber ? "0123456789" : "");
  const Span word = random.pick(words);
  const Span other = random.pick(words);
  const std::string_view edge = anyWordOf(isNumber ? kEdgeNumbers : kEdgeWords, random);
  text.replace(word.at, word.size, random.oneIn(4) ? text.substr(other.at, other.size) : edge);
}

// All that follows a colon, which may be a whole mapping.
void changeValue(std::string& text, sim::Random& random) {
  const std::size_t colon = text.find(": ", random.below(text.size() + 1));
  if (colon != std::string::npos) {
    text.replace(colon + 2, text.find('\n', colon) - colon - 2,
                 random.among({"{}", "[]", "", "\"\"", "[{}]", "[null]", "x", "0"}));
  }
}

void changeLine(std::string& text, sim::Random& random) {
  const auto lines = runsBetween(text, "\n");
  const Span from = random.pick(lines);
  const Span to = random.pick(lines);
  const std::string line = text.substr(from.at, from.size) + "\n";
  if (random.oneIn(2)) {
    text.erase(to.at, to.size + 1);
  }
  if (random.oneIn(2)) {
    text.insert(to.at, line);
  }
}

void changeBytes(std::string& text, sim::Random& random) {
  const std::size_t at = random.oneIn(8) ? text.size() : random.below(text.size() + 1);
  const auto lost = random.among<std::size_t>({0, 0, 0, 1, 8, std::string::npos});
  text.replace(at, lost, random.oneIn(4) ? "" : anyWordOf(kEdgeWords, random));
}

}  // namespace

std::string mutated(const Target& target, std::string text, sim::Random& random) {
  void (*change)(std::string&, sim::Random&) = random.among(
      {changeWord, changeWord, changeWord, changeValue, changeLine, changeLine, changeBytes});
  change(text, random);
  return target.mend == nullptr || random.oneIn(8) ? text : target.mend(text);
}

}  // namespace rota::fuzz
