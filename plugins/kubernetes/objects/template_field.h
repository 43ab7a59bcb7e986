#pragma once

#include <nlohmann/json.hpp>

#include "core/checking.h"
#include "core/wording.h"
#include "plugins/formats/text.h"
#include "plugins/kubernetes/objects/template.h"

namespace rota::kube {

using FieldNames = std::vector<std::string>;

/// A place in a template, which may be absent. It refuses a value of the wrong type.
class TemplateField {
 public:
  TemplateField(const Json& value, checking::Path path) : value_(&value), path_(std::move(path)) {}

  explicit operator bool() const { return !value_->is_null(); }

  TemplateField operator[](const std::string& key) const {
    using checking::operator/;
    expect(value_->is_object(), "a mapping");
    return {fieldOf(*value_, key), path_ / shortened(key)};
  }

  FieldNames keys() const {
    expect(value_->is_object(), "a mapping");
    FieldNames keys;
    for (const auto& entry : value_->items()) {
      keys.push_back(entry.key());
    }
    return keys;
  }

  std::vector<TemplateField> items() const {
    using checking::operator/;
    constexpr std::size_t kMost = 1000;
    expect(value_->is_array() && value_->size() <= kMost, "a list of up to 1000 items");
    std::vector<TemplateField> items;
    for (const Json& item : *value_) {
      items.emplace_back(item, path_ / concat(items.size()));
    }
    return items;
  }

  std::string text() const {
    constexpr std::size_t kLongest = 4095;
    expect(value_->is_string(), "text");
    std::string text = *this ? value_->get<std::string>() : "";
    checking::checkText(text, kLongest, path_);
    return text;
  }

  bool isTrue() const {
    expect(value_->is_boolean(), "true or false");
    return *value_ == true;
  }

  std::optional<int> number() const {
    expect(value_->is_number_unsigned() && *value_ <= INT32_MAX, "a whole number below 2^31");
    return *this ? std::optional(value_->get<int>()) : std::nullopt;
  }

  /// Within its template.
  std::string place() const { return joined(FieldNames(path_.begin() + 3, path_.end()), "."); }

  [[noreturn]] void refuse(const std::string& why) const { checking::reject(path_, why); }

 private:
  void expect(bool isRight, const char* what) const {
    if (*this && !isRight) {
      refuse(concat("must be ", what));
    }
  }

  const Json* value_;
  checking::Path path_;
};

}  // namespace rota::kube
