#include "plugins/formats/short_forms.h"

#include "plugins/formats/text.h"

namespace rota {
namespace {

ItemPtr withText(const ItemPtr& mapping, const char* field, std::string_view text,
                 const Item& word) {
  return withValue(mapping, {field}, scalarItem(std::string(text), word.origin));
}

// Null for a volume's name.
const char* fieldOfSource(std::string_view source) {
  if (source.starts_with('/')) {
    return "hostPath";
  }
  if (source.find(":/") != std::string_view::npos) {
    return "nfs";
  }
  return source.find(':') == std::string_view::npos ? nullptr : "store";
}

}  // namespace

ItemPtr endpointFrom(const Item& word) {
  const std::string text(trimmed(word.text));
  const std::vector<std::string> kinds{"ssh", "jupyter", "tensorboard"};
  if (isAmong(lowered(text), kinds)) {
    return withText(nullptr, "kind", text, word);
  }
  if (const std::size_t mark = text.find_first_of(":="); mark != std::string::npos) {
    return withText(withText(nullptr, "name", text.substr(0, mark), word), "port",
                    text.substr(mark + 1), word);
  }
  if (!text.empty() && text.find_first_not_of("0123456789") == std::string::npos) {
    return withText(withText(nullptr, "name", "port-" + text, word), "port", text, word);
  }
  // A slip would pass for a port's name, on which nothing ever listens.
  if (const auto meant = nearestName(text, kinds, text.size() <= 4 ? 1 : 3)) {
    throw std::invalid_argument(concat(inQuotes(text), " is no kind of endpoint; did you mean ",
                                       inQuotes(*meant),
                                       "? A port of that name is {name: ", shortened(text), "}"));
  }
  return withText(nullptr, "name", text, word);
}

ItemPtr mountFrom(const Item& word) {
  std::string_view text = word.text;
  ItemPtr mount;
  if (text.ends_with(":ro") || text.ends_with(":rw")) {
    mount = withText(mount, "readOnly", text.ends_with(":ro") ? "true" : "false", word);
    text.remove_suffix(3);
  }
  const std::size_t mark = text.rfind(":/");
  if (mark == 0 || (mark == std::string_view::npos &&
                    (!text.starts_with('/') || text.find(':') != std::string_view::npos))) {
    throw std::invalid_argument(
        inQuotes(word.text) + " is not SOURCE:/PATH, such as datasets:/data or /mnt/sets:/data:ro");
  }
  const std::string_view source = text.substr(0, mark);
  mount =
      withText(mount, "path", mark == std::string_view::npos ? text : text.substr(mark + 1), word);
  if (source.starts_with('.') || source.starts_with('~')) {
    throw std::invalid_argument(inQuotes(source) + " must be a path that begins with /");
  }
  if (const char* field = fieldOfSource(source)) {
    return withText(mount, field, source, word);
  }
  const std::size_t slash = source.find('/');
  mount = withText(mount, "volume", source.substr(0, slash), word);
  return slash == std::string_view::npos
             ? mount
             : withText(mount, "subPath", source.substr(slash + 1), word);
}

ItemPtr volumeFrom(const Item& word) {
  const char* field = fieldOfSource(word.text);
  if (field == nullptr) {
    throw std::invalid_argument(inQuotes(word.text) +
                                " is not /PATH, SERVER:/EXPORT or SECRET:BUCKET/PREFIX");
  }
  return withText(nullptr, field, word.text, word);
}

ItemPtr copyFrom(const Item& word) {
  const auto ends = split(word.text, '=');
  if (ends.size() != 2) {
    throw std::invalid_argument(concat(
        inQuotes(word.text), " is not FROM=TO, such as blob:sets/digits=data",
        ends.size() > 2 ? "; if a path holds =, write {from: FROM, to: TO} in a job file" : ""));
  }
  return withText(withText(nullptr, "from", ends[0], word), "to", ends[1], word);
}

ItemPtr tolerationFrom(const Item& word) {
  const auto taint = split(trimmed(word.text), ':');
  const auto pair = split(taint[0], '=');
  if (taint.size() > 2 || pair.size() > 2 || pair[0].empty()) {
    throw std::invalid_argument(inQuotes(word.text) +
                                " is not KEY=VALUE:EFFECT, such as team=a:NoSchedule or team");
  }
  ItemPtr toleration = withText(nullptr, "key", pair[0], word);
  toleration = withText(toleration, "value", pair.size() > 1 ? pair[1] : "", word);
  return withText(toleration, "effect", taint.size() > 1 ? taint[1] : "", word);
}

ItemPtr accountFrom(const Item& word) {
  const std::size_t colon = word.text.find(':');
  const ItemPtr account = withText(nullptr, "uid", word.text.substr(0, colon), word);
  return colon == std::string::npos ? account
                                    : withText(account, "gid", word.text.substr(colon + 1), word);
}

ItemPtr listWrittenAs(const std::string& field, const ItemPtr& value) {
  if (value->kind == Item::Kind::list) {
    return value;
  }
  // Paths may hold commas, and so may a key's comment.
  if (value->kind != Item::Kind::scalar ||
      isAmong(field, {"mounts", "stageIn", "stageOut", "copy"})) {
    return listOfItems({value}, value->origin);
  }
  const bool byLine = field == "sshKeys";
  std::vector<std::string> parts;
  for (const std::string_view part : split(value->text, byLine ? '\n' : ',')) {
    if (!byLine || !trimmed(part).empty()) {
      parts.emplace_back(trimmed(part));
    }
  }
  return listItem(parts, value->origin);
}

}  // namespace rota
