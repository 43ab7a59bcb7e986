#include "plugins/formats/manifests/template_json.h"

#include <charconv>

#include "plugins/formats/json.h"
#include "plugins/formats/text.h"

namespace rota::manifests {
namespace {

// Kubernetes reads YAML 1.1, in which `yes` is true and 0644 is octal.
std::string typedJson(const std::string& text) {
  const std::string word = lowered(text);
  if (word == "true" || word == "yes" || word == "on") {
    return "true";
  }
  if (word == "false" || word == "no" || word == "off") {
    return "false";
  }
  if (word.size() > 1 && word[0] == '0') {
    const char* digits = word.data() + (word[1] == 'x' || word[1] == 'o' ? 2 : 1);
    std::uint64_t number = 0;
    const char* last = word.data() + word.size();
    const auto [end, error] = std::from_chars(digits, last, number, word[1] == 'x' ? 16 : 8);
    if (error == std::errc() && end == last) {
      return concat(number);
    }
  }
  const bool isNumber =
      word.find_first_not_of("0123456789+-.e") == std::string::npos && isJson(word);
  return isNumber ? word : jsonString(text);
}

// Rota reads `value: 1` as text, and so must whoever gets the template.
bool holdsOnlyText(const std::string& key) {
  static const std::vector<std::string> kKeys{"command", "args",        "value",        "values",
                                              "labels",  "annotations", "nodeSelector", "name"};
  return isAmong(key, kKeys);
}

std::string jsonOf(const Item& item, bool asText) {
  std::vector<std::string> parts;
  switch (item.kind) {
    case Item::Kind::null:
      return "null";
    case Item::Kind::scalar:
      return item.plain && !asText ? typedJson(item.text) : jsonString(item.text);
    case Item::Kind::list:
      for (const ItemPtr& element : item.items) {
        parts.push_back(jsonOf(*element, asText));
      }
      return "[" + joined(parts, ",") + "]";
    default:
      for (const Entry& entry : item.entries) {
        parts.push_back(jsonString(entry.key) + ":" +
                        jsonOf(*entry.value, asText || holdsOnlyText(entry.key)));
      }
      return "{" + joined(parts, ",") + "}";
  }
}

}  // namespace

std::string templateJson(const Item& podTemplate) { return jsonOf(podTemplate, false); }

}  // namespace rota::manifests
