#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace rota::e2e {

/// What a program printed, read as any script would. Asking for what is missing throws.
class Json {
 public:
  explicit Json(const std::string& text);

  /// An array of the objects that `text` has, one a line.
  static Json ofLines(const std::string& text);

  /// `path` is names and indexes between dots, as in "pods.0.state".
  Json operator[](const std::string& path) const;

  /// A member whose name may have dots, as a label's does.
  Json member(const std::string& name) const;

  /// Whether fields() would find them all.
  bool has(const std::string& paths) const;

  /// As fields() gives a value.
  std::string text() const;

  std::vector<Json> items() const;
  std::int64_t number() const;

  /// The values at space-separated paths, with a space between them. Strings lose their quotes.
  std::string fields(const std::string& paths) const;

  /// The same, with each value's type in its place.
  std::string types(const std::string& paths) const;

  /// fields() of each item.
  std::vector<std::string> each(const std::string& paths) const;

  /// The items whose value at `path` is `value`.
  Json where(const std::string& path, const std::string& value) const;

 private:
  Json() = default;
  static Json of(nlohmann::json value);

  std::shared_ptr<const nlohmann::json> value_;
};

}  // namespace rota::e2e
