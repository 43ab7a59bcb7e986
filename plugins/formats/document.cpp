#include "plugins/formats/document.h"

#include <algorithm>
#include <charconv>

#include "core/wording.h"
#include "plugins/formats/text.h"

namespace rota {

ItemPtr scalarItem(std::string text, Origin origin) {
  return std::make_shared<Item>(
      Item{.kind = Item::Kind::scalar, .origin = origin, .text = std::move(text)});
}

ItemPtr listItem(const std::vector<std::string>& texts, Origin origin) {
  Item list{.kind = Item::Kind::list, .origin = origin};
  for (const std::string& text : texts) {
    list.items.push_back(scalarItem(text, origin));
  }
  return std::make_shared<Item>(std::move(list));
}

ItemPtr listOfItems(std::vector<ItemPtr> items, Origin origin) {
  return std::make_shared<Item>(
      Item{.kind = Item::Kind::list, .origin = origin, .items = std::move(items)});
}

ItemPtr mappingItem(std::vector<Entry> entries, Origin origin) {
  return std::make_shared<Item>(
      Item{.kind = Item::Kind::mapping, .origin = origin, .entries = std::move(entries)});
}

const Entry* findEntry(const Item& item, std::string_view key) {
  const auto entry = std::ranges::find(item.entries, key, &Entry::key);
  return entry == item.entries.end() ? nullptr : &*entry;
}

Origin originOf(const Item& document, const FieldPath& field) {
  Origin origin = document.origin;
  const Item* item = &document;
  for (const std::string& name : field) {
    std::size_t index = item->items.size();
    std::from_chars(name.data(), name.data() + name.size(), index);
    if (const Entry* entry = findEntry(*item, name)) {
      origin = entry->origin;
      item = entry->value.get();
    } else if (index < item->items.size()) {
      item = item->items[index].get();
      origin = item->origin;
    } else {
      break;
    }
  }
  return origin;
}

std::string placedMessage(const std::string& fileName, Origin origin, FieldPath field,
                          const std::string& cause) {
  if (!origin.flag.empty()) {
    return concat(origin.flag, ": ", cause);
  }
  std::string message = origin.line > 0 ? concat(fileName, ":", origin.line) : fileName;
  std::ranges::transform(field, field.begin(), shortened);
  for (const std::string& part : {joined(field, "."), cause}) {
    message += (message.empty() || part.empty() ? "" : ": ") + part;
  }
  return message;
}

std::string causeWithoutValue(const DocumentError& error) {
  std::string cause = error.what();
  const std::size_t first = cause.find('"');
  const std::size_t last = cause.rfind('"');
  return first == last ? cause : cause.replace(first + 1, last - first - 1, "...");
}

ItemPtr withValue(const ItemPtr& root, const FieldPath& path, const ItemPtr& value) {
  if (path.empty()) {
    return value;
  }
  const bool absent = !root || root->kind == Item::Kind::null;
  if (absent ? !value : root->kind != Item::Kind::mapping) {
    return root;
  }
  Item copy = absent ? Item{.kind = Item::Kind::mapping, .origin = value->origin} : *root;
  auto entry = std::ranges::find(copy.entries, path[0], &Entry::key);
  if (entry == copy.entries.end()) {
    entry = copy.entries.insert(entry, {path[0], {}, nullptr});
  }
  if (value && (!entry->value || path.size() == 1)) {
    entry->origin = value->origin;
  }
  entry->value = withValue(entry->value, {path.begin() + 1, path.end()}, value);
  if (!entry->value) {
    copy.entries.erase(entry);
  }
  return std::make_shared<Item>(std::move(copy));
}

}  // namespace rota
