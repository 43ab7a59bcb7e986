#pragma once

#include "plugins/formats/manifests/translation.h"

namespace rota::manifests {

/// Reads a job's pod templates into roles, and gathers from them what Rota has once for a job.
class PodTemplates {
 public:
  /// `mainContainer` names the container that runs. Empty: the first.
  PodTemplates(Translation& to, std::string mainContainer)
      : to_(to), mainContainer_(std::move(mainContainer)) {}

  /// The role's command, image, resources, variables and template. The template's restartPolicy is
  /// for the caller to read first.
  Draft read(const std::string& role, const SourceField& podTemplate, bool isMpi = false);

  /// Whether an MPI worker's command starts an sshd, in its image.
  bool hasOwnSshd() const { return hasOwnSshd_; }

  SourceField mainOf(const SourceField& podTemplate) const;

  /// Sets the job's lists. Call it after the last read().
  void finish();

 private:
  struct SharedMount {
    Draft mount;
    std::vector<std::string> roles;
  };

  void readPlacement(const SourceField& podTemplate);
  void readKubernetesOptions(const SourceField& pod);
  /// Returns the names of the volumes that it has dealt with.
  std::set<std::string> readMounts(const std::string& role, const SourceField& pod,
                                   const SourceField& container);
  void share(const FieldPath& field, const std::string& value, const SourceField& from,
             bool mustAgree = false);

  Translation& to_;
  std::string mainContainer_;
  std::size_t roles_ = 0;
  bool hasOwnSshd_ = false;
  std::vector<ItemPtr> pullSecrets_;
  std::vector<ItemPtr> tolerations_;
  std::map<FieldPath, std::pair<std::string, int>> shared_;  // Each value, and its line.
  std::map<std::vector<std::string>, SharedMount> mounts_;   // By their fields' values.
};

}  // namespace rota::manifests
