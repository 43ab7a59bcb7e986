#include "plugins/formats/document.h"

#include <algorithm>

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

const Entry* findEntry(const Item& item, std::string_view key) {
  const auto entry = std::ranges::find(item.entries, key, &Entry::key);
  return entry == item.entries.end() ? nullptr : &*entry;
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
