#include "plugins/formats/manifests/source_field.h"

#include <algorithm>
#include <limits>

#include "plugins/formats/quantity.h"
#include "plugins/formats/text.h"

namespace rota::manifests {
namespace {

// Of a value that is wrong in its place.
std::string templateHint(const std::string& text) {
  return text.find_first_of("${<%") == std::string::npos
             ? ""
             : "This looks like a template that was not filled in.";
}

}  // namespace

SourceField::SourceField(ItemPtr document, std::vector<Remark>& warnings)
    : record_(std::make_shared<Record>(Record{warnings})),
      item_(std::move(document)),
      origin_(item_->origin) {}

SourceField SourceField::child(const std::string& key, ItemPtr item, Origin origin) const {
  SourceField field = *this;
  field.item_ = std::move(item);
  field.path_.push_back(key);
  field.origin_ = origin;
  return field;
}

std::vector<SourceField> SourceField::children() const {
  std::vector<SourceField> fields;
  fields.reserve(item_->entries.size() + item_->items.size());
  for (const Entry& entry : item_->entries) {
    fields.push_back(child(entry.key, entry.value, entry.origin));
  }
  for (const ItemPtr& item : item_->items) {
    fields.push_back(child(concat(fields.size()), item, item->origin));
  }
  return fields;
}

void SourceField::expect(Item::Kind kind, const char* what) const {
  if (*this && item_->kind != kind) {
    refuse(concat("expected ", what), templateHint(item_->text));
  }
}

SourceField SourceField::operator[](const std::string& key) const {
  expect(Item::Kind::mapping, "a mapping of fields");
  record_->lookedUp[path_].insert(key);
  const Entry* entry = findEntry(*item_, key);
  return entry == nullptr ? child(key, std::make_shared<Item>(), origin_)
                          : child(key, entry->value, entry->origin);
}

std::vector<SourceField> SourceField::members() const {
  expect(Item::Kind::mapping, "a mapping");
  for (const Entry& entry : item_->entries) {
    record_->lookedUp[path_].insert(entry.key);
  }
  return children();
}

std::vector<SourceField> SourceField::items() const {
  expect(Item::Kind::list, "a list");
  return children();
}

std::string SourceField::text(const std::string& otherwise) const {
  expect(Item::Kind::scalar, "a single value");
  accept();
  return *this ? item_->text : otherwise;
}

std::int64_t SourceField::count(std::int64_t otherwise) const {
  try {
    return *this ? parseCountUpTo(text(), std::numeric_limits<std::uint32_t>::max()) : otherwise;
  } catch (const std::invalid_argument& error) {
    refuse(error.what(), templateHint(item_->text));
  }
}

bool SourceField::isTrue(bool otherwise) const {
  try {
    return *this ? parseBool(text()) : otherwise;
  } catch (const std::invalid_argument& error) {
    refuse(error.what(), templateHint(item_->text));
  }
}

std::string SourceField::choice(const std::vector<std::string>& choices,
                                const std::string& otherwise) const {
  const std::string given = text();
  if (given.empty()) {
    return otherwise;
  }
  const auto chosen = nearestName(given, choices, 0);
  if (!chosen) {
    refuse(inQuotes(given) + " is not one of " + joined(choices, ", "), templateHint(given));
  }
  return *chosen;
}

bool SourceField::isEmpty() const {
  return !*this || (item_->text.empty() && item_->items.empty() && item_->entries.empty());
}

const SourceField& SourceField::required() const {
  if (isEmpty()) {
    refuse(*this ? "is empty" : "is missing");
  }
  return *this;
}

void SourceField::accept() const { record_->settled.insert(path_); }

void SourceField::warn(const std::string& why) const {
  if (!isEmpty()) {
    record_->warnings.push_back(remark(why));
  }
  accept();
}

void SourceField::refuse(const std::string& why, const std::string& hint) const {
  throw DocumentError(origin_, path_, why, hint);
}

void SourceField::reportRest(const std::string& why) const {
  if (record_->settled.contains(path_)) {
    return;
  }
  if (item_->kind == Item::Kind::scalar) {
    warn(why);
    return;
  }
  const std::set<std::string>& lookedUp = record_->lookedUp[path_];
  for (const SourceField& field : children()) {
    if (item_->kind == Item::Kind::list || lookedUp.contains(field.key())) {
      field.reportRest(why);
      continue;
    }
    const auto meant = nearestName(field.key(), {lookedUp.begin(), lookedUp.end()},
                                   field.key().size() <= 5 ? 1 : 2);
    record_->warnings.push_back(
        field.remark(meant ? concat(why, "; did you mean ", inQuotes(*meant), "?") : why));
  }
  accept();
}

SourceField eitherOf(const SourceField& current, const SourceField& older) {
  if (current) {
    older.warn(concat("is ignored, since line ", current.origin().line, " gives the same setting"));
  }
  return current || !older ? current : older;
}

}  // namespace rota::manifests
