#pragma once

#include <filesystem>

#include "core/schema/launch.h"

namespace rota::kube {

/// Says, across a crash, that an attempt's pod may have been created. Its name alone would not: a
/// pod can be stripped of its finalizer and deleted while nobody watches. Marks are not synced.
class CreateMarks {
 public:
  explicit CreateMarks(std::filesystem::path folder);

  /// `version` is one of the API's, from before the request. Sets errno where it fails.
  [[nodiscard]] bool put(const AttemptKey& key, const std::string& version) const;
  std::optional<std::string> find(const AttemptKey& key) const;
  void erase(const AttemptKey& key) const;
  void keepOnly(const std::vector<AttemptKey>& keys) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace rota::kube
