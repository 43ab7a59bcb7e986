#pragma once

// What the readers of all kinds of manifest share.

#include "plugins/formats/manifests/source_field.h"

namespace rota::manifests {

/// A mapping of a job file, as it is being written. Each value has the line that it came from.
class Draft {
 public:
  explicit Draft(const SourceField& from) : item_(mappingItem({}, from.origin())) {}

  Draft& set(const FieldPath& field, const ItemPtr& value);
  Draft& set(const FieldPath& field, const std::string& text, const SourceField& from);
  Draft& set(const FieldPath& field, std::int64_t number, const SourceField& from);

  // These leave the field out if `from` is absent.
  Draft& copyText(const FieldPath& field, const SourceField& from);
  Draft& copyCount(const FieldPath& field, const SourceField& from);
  Draft& copySwitch(const FieldPath& field, const SourceField& from);

  const ItemPtr& item() const { return item_; }

 private:
  ItemPtr item_;
};

/// A document of the file, other than the job.
struct Companion {
  SourceField document;
  std::string kind;
  std::string name;
  bool used = false;
};

struct Translation {
  /// Null if the file has none. Marks it as used.
  const SourceField* companion(const std::string& kind, const std::string& name);

  Draft job;
  Manifest& manifest;
  bool onKubernetes = false;  ///< Or else on hosts.
  std::vector<Companion> companions{};
  std::vector<ItemPtr> retryRules{};
  std::set<std::string> namedByPods{};  ///< ConfigMaps and Secrets that the cluster must have.
};

/// A Kubernetes quantity times `scale`, rounded up. 500M is 500,000,000, unlike in a job file.
std::int64_t quantityOf(const SourceField& field, std::int64_t scale = 1);

/// Bytes. Refuses a size in which nothing runs.
std::int64_t memoryOf(const SourceField& field);

// Each sets a field of a role's `resources`, if either is given.
void translateCpu(const SourceField& request, const SourceField& limit, Draft& role);
void translateMemory(const SourceField& request, const SourceField& limit, Draft& role);

/// The settings that a batch Job and Kubeflow's runPolicy have in common. `operators` are the
/// values of managedBy that mean the kind's own controller.
void translateDeadline(const SourceField& seconds, Draft& job);
void translateManager(const SourceField& managedBy, const std::vector<std::string>& operators,
                      Draft& job);
void translateRetries(const SourceField& limit, std::int64_t otherwise, Draft& job);
void warnOfTimeToLive(const SourceField& seconds);

/// The exit codes from `first` to `last`.
std::vector<std::string> exitCodes(int first, int last);

// One for each file of this folder.
void translateKubeflowJob(const SourceField& document, Translation& to);
void translateBatchJob(const SourceField& document, Translation& to);
void translateDltsJob(const SourceField& document, Translation& to);

}  // namespace rota::manifests
