#include "test/e2e/harness/json.h"

#include <nlohmann/json.hpp>

#include "plugins/local/common/posix.h"

namespace rota::e2e {
namespace {

const nlohmann::json& valueAt(const nlohmann::json& root, std::string_view path) {
  const nlohmann::json* value = &root;
  for (const std::string_view step : local::split(path, '.')) {
    const std::string name(step);
    value = value->is_array() ? &value->at(std::stoul(name)) : &value->at(name);
  }
  return *value;
}

std::string describeAll(const nlohmann::json& root, const std::string& paths,
                        std::string (*describe)(const nlohmann::json&)) {
  std::string text;
  const char* separator = "";
  for (const std::string_view path : local::split(paths, ' ')) {
    text += std::exchange(separator, " ") + describe(valueAt(root, path));
  }
  return text;
}

}  // namespace

Json::Json(const std::string& text) : Json(of(nlohmann::json::parse(text))) {}

Json Json::of(nlohmann::json value) {
  Json json;
  json.value_ = std::make_shared<nlohmann::json>(std::move(value));
  return json;
}

Json Json::ofLines(const std::string& text) {
  nlohmann::json all = nlohmann::json::array();
  for (const std::string_view line : local::split(text, '\n')) {
    all.push_back(nlohmann::json::parse(std::string(line)));
  }
  return of(std::move(all));
}

Json Json::operator[](const std::string& path) const { return of(valueAt(*value_, path)); }

Json Json::member(const std::string& name) const { return of(value_->at(name)); }

bool Json::has(const std::string& paths) const {
  try {
    fields(paths);
    return true;
  } catch (const nlohmann::json::exception&) {
    return false;
  }
}

std::string Json::text() const { return fields("."); }

std::vector<Json> Json::items() const {
  std::vector<Json> all;
  for (const nlohmann::json& item : value_->get_ref<const nlohmann::json::array_t&>()) {
    all.push_back(of(item));
  }
  return all;
}

std::int64_t Json::number() const { return value_->get<std::int64_t>(); }

std::string Json::fields(const std::string& paths) const {
  return describeAll(*value_, paths, [](const nlohmann::json& value) {
    return value.is_string() ? value.get<std::string>() : value.dump();
  });
}

std::string Json::types(const std::string& paths) const {
  return describeAll(*value_, paths,
                     [](const nlohmann::json& value) { return std::string(value.type_name()); });
}

std::vector<std::string> Json::each(const std::string& paths) const {
  std::vector<std::string> all;
  for (const Json& item : items()) {
    all.push_back(item.fields(paths));
  }
  return all;
}

Json Json::where(const std::string& path, const std::string& value) const {
  nlohmann::json found = nlohmann::json::array();
  for (const Json& item : items()) {
    if (item.fields(path) == value) {
      found.push_back(*item.value_);
    }
  }
  return of(std::move(found));
}

}  // namespace rota::e2e
