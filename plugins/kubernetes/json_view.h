#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/record.h"

namespace rota::kube {

using Json = nlohmann::json;

/// A part of what the API server sent. Whatever is missing, or of another type, reads as empty.
class JsonView {
 public:
  /// `value` must outlive the view and its parts.
  explicit JsonView(const Json& value) : value_(&value) {}

  /// Null if `text` is not JSON.
  static std::shared_ptr<const Json> parse(std::string_view text);

  JsonView operator[](std::string_view name) const;
  explicit operator bool() const;
  const Json& json() const { return *value_; }

  const std::string& text() const;
  std::optional<std::int64_t> number() const;
  bool isTrue() const;
  std::optional<Micros> time() const;
  std::vector<JsonView> items() const;
  std::vector<std::pair<std::string, JsonView>> members() const;  // Sorted by name.

  /// The first item that has this text under `name`.
  JsonView itemWith(std::string_view name, std::string_view text) const;

  std::string dump() const;

 private:
  const Json* value_;
};

/// As a JSON string, with its quotes.
std::string asJsonString(const std::string& text);

}  // namespace rota::kube
