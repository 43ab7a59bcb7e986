#include "plugins/kubernetes/json_view.h"

#include <nlohmann/json.hpp>

#include "plugins/formats/timestamps.h"

namespace rota::kube {
namespace {

const Json kMissingValue;

}  // namespace

std::shared_ptr<const Json> JsonView::parse(std::string_view text) {
  Json value = Json::parse(text, nullptr, false);
  return std::make_shared<const Json>(value.is_discarded() ? Json() : std::move(value));
}

JsonView JsonView::operator[](std::string_view name) const {
  const auto found = value_->find(name);
  return JsonView(found == value_->end() ? kMissingValue : *found);
}

JsonView::operator bool() const { return !value_->is_null(); }

const std::string& JsonView::text() const {
  static const std::string kNoText;
  return value_->is_string() ? value_->get_ref<const std::string&>() : kNoText;
}

std::optional<std::int64_t> JsonView::number() const {
  return value_->is_number_integer() ? std::optional(value_->get<std::int64_t>()) : std::nullopt;
}

bool JsonView::isTrue() const { return value_->is_boolean() && value_->get<bool>(); }

std::optional<Micros> JsonView::time() const {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(
      parseTimestamp(text()).value_or(std::chrono::seconds(0)));
  // Runtimes give 1970 or the year 1 for a time that they do not have.
  return seconds.count() > 0 ? std::optional(seconds.count() * kSecond) : std::nullopt;
}

std::vector<JsonView> JsonView::items() const {
  std::vector<JsonView> all;
  if (value_->is_array()) {
    for (const Json& item : *value_) {
      all.emplace_back(item);
    }
  }
  return all;
}

std::vector<std::pair<std::string, JsonView>> JsonView::members() const {
  std::vector<std::pair<std::string, JsonView>> all;
  if (value_->is_object()) {
    for (const auto& [name, value] : value_->get_ref<const Json::object_t&>()) {
      all.emplace_back(name, JsonView(value));
    }
  }
  return all;
}

JsonView JsonView::itemWith(std::string_view name, std::string_view text) const {
  for (const JsonView& item : items()) {
    if (item[name].text() == text) {
      return item;
    }
  }
  return JsonView(kMissingValue);
}

std::string JsonView::dump() const { return value_->dump(); }

std::string asJsonString(const std::string& text) { return Json(text).dump(); }

}  // namespace rota::kube
