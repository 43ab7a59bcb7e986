#include "tools/rota/secret_settings.h"

#include <algorithm>
#include <map>

#include "plugins/formats/text.h"
#include "plugins/formats/yaml.h"

namespace rota {
namespace {

struct NumberedLine {
  int number;
  std::string_view text;
};

/// By name. Lines before any heading have the empty one.
using Sections = std::map<std::string, std::vector<NumberedLine>>;

[[noreturn]] void refuseLine(int number, const std::string& problem) {
  throw std::invalid_argument(concat("line ", number, ": ", problem));
}

Sections sectionsOf(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  if (text.size() > kMaxDocumentBytes) {
    throw std::invalid_argument("it is too large to be a store's settings");
  }
  if (text.find('\0') != std::string_view::npos) {
    throw std::invalid_argument("it is not UTF-8 text; if it is UTF-16, save it again as UTF-8");
  }
  text.remove_prefix(text.starts_with(kMark) ? kMark.size() : 0);
  Sections sections;
  std::string name;
  for (int number = 0; const std::string_view raw : split(text, '\n')) {
    ++number;
    const std::string_view line = trimmed(raw);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) {
      continue;
    }
    if (line.starts_with("RCLONE_ENCRYPT_V")) {
      throw std::invalid_argument("it is encrypted; pipe in `rclone config show REMOTE` instead");
    }
    if (line.find('\r') != std::string_view::npos) {
      refuseLine(number, "has a carriage return inside; end lines with LF or CRLF");
    }
    // `rclone config show` draws these around a section.
    if (line.find_first_not_of('-') == std::string_view::npos) {
      continue;
    }
    if (!line.starts_with('[') || !line.ends_with(']')) {
      sections[name].push_back({number, line});
    } else if (name = trimmed(line.substr(1, line.size() - 2));
               !sections.try_emplace(name).second) {
      refuseLine(number, concat("the section ", inQuotes(name), " is given twice"));
    }
  }
  return sections;
}

Sections::const_iterator chooseSection(const Sections& sections, const std::string& wanted,
                                       bool insist) {
  if (sections.empty()) {
    throw std::invalid_argument("it has no settings");
  }
  if (const auto loose = sections.find(""); loose != sections.end() && sections.size() > 1) {
    refuseLine(loose->second.empty() ? 1 : loose->second.front().number, "lies in no section");
  }
  const auto chosen = sections.size() == 1 && !insist ? sections.begin() : sections.find(wanted);
  if (chosen != sections.end()) {
    return chosen;
  }
  std::vector<std::string> names;
  for (const auto& [name, lines] : sections) {
    names.push_back(inQuotes(name));
  }
  throw std::invalid_argument(
      concat("it has no section ", inQuotes(wanted),
             sections.contains("") ? "" : concat("; give --section with one of ", joined(names))));
}

/// Text that is pasted from a web page brings no-break spaces along.
std::string_view withoutSpaces(std::string_view text) {
  constexpr std::string_view kNoBreak = "\xc2\xa0";
  for (text = trimmed(text); text.starts_with(kNoBreak);) {
    text = trimmed(text.substr(kNoBreak.size()));
  }
  while (text.ends_with(kNoBreak)) {
    text = trimmed(text.substr(0, text.size() - kNoBreak.size()));
  }
  return text;
}

/// rclone's own quotes may hold anything. A shell's count unless they recur, as in "a","b".
std::string_view settingValue(std::string_view value, int line) {
  for (const std::string_view quote : {R"(""")", "`", "\"", "'"}) {
    if (value.size() < 2 * quote.size() || !value.starts_with(quote) || !value.ends_with(quote)) {
      continue;
    }
    const std::string_view inner = value.substr(quote.size(), value.size() - 2 * quote.size());
    if (quote == "`" || quote.size() > 1 || inner.find(quote) == std::string_view::npos) {
      return inner;
    }
  }
  for (const char* comment : {" #", "\t#", " ;", "\t;"}) {
    if (value.find(comment) != std::string_view::npos) {
      refuseLine(line, "may end in a comment; put that on its own line, or the value in backticks");
    }
  }
  return value;
}

bool isSettingName(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  });
}

}  // namespace

std::vector<Setting> parseSecretSettings(std::string_view text, const std::string& section,
                                         bool insist) {
  const Sections sections = sectionsOf(text);
  const auto& lines = chooseSection(sections, section, insist)->second;
  std::vector<Setting> settings;
  for (const auto& [number, line] : lines) {
    const std::size_t equals = line.find('=');
    // rclone would ignore the spellings of its flags and variables.
    std::string name = lowered(withoutSpaces(line.substr(0, equals)));
    std::ranges::replace(name, '-', '_');
    if (equals == std::string_view::npos || !isSettingName(name)) {
      refuseLine(number, "is not KEY=VALUE; a value must be on one line");
    }
    if (std::ranges::count(settings, name, &Setting::name) > 0) {
      refuseLine(number, "repeats an earlier line's setting");
    }
    settings.push_back(
        {name, std::string(settingValue(withoutSpaces(line.substr(equals + 1)), number))});
  }
  const auto type = std::ranges::find(settings, "type", &Setting::name);
  if (type == settings.end() || type->value.empty()) {
    throw std::invalid_argument("it needs the setting `type`, such as type=s3 or type=azureblob");
  }
  return settings;
}

}  // namespace rota
