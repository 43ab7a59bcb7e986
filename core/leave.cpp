#include "core/leave.h"

#include <algorithm>
#include <array>

#include "core/kubernetes.h"
#include "core/mounts.h"
#include "core/tolerations.h"
#include "core/wording.h"

namespace rota {
namespace {

constexpr std::array kPlainLeave{leave::kPrivileged, leave::kHostNetwork, leave::kAnyUser,
                                 leave::kSudo};
constexpr std::array kNamedLeave{
    leave::kServiceAccount, leave::kSecret,         leave::kConfigMap, leave::kClaim,
    leave::kPriorityClass,  leave::kSchedulerQueue, leave::kToleration};

std::vector<std::string> leaveAskedFor(const JobSpec& spec, const Queue& queue) {
  const KubernetesOptions& options = kubernetesOf(spec);
  const KubernetesRules& rules = queue.rules.kubernetes;
  std::vector<std::string> words = options.leave;
  const auto ask = [&words](bool asked, std::string_view kind, const std::string& name = "") {
    if (asked) {
      words.push_back(concat(kind, name));
    }
  };
  ask(options.hostNetwork, leave::kHostNetwork);
  ask(options.sudo, leave::kSudo);
  ask(options.runAsUser.has_value(), leave::kAnyUser);
  ask(!options.priorityClass.empty() && options.priorityClass != rules.priorityClass,
      leave::kPriorityClass, options.priorityClass);
  ask(!options.schedulerQueue.empty() && rules.schedulerQueue.empty() && delegates(queue),
      leave::kSchedulerQueue, options.schedulerQueue);
  for (const std::string& secret : options.pullSecrets) {
    ask(std::ranges::count(rules.pullSecrets, secret) == 0, leave::kSecret, secret);
  }
  for (const Taint& toleration : options.tolerations) {
    ask(needsLeave(toleration, spec, rules), leave::kToleration, reachOf(toleration));
  }
  for (const Mount& mount : spec.mounts) {
    ask(!mount.claim.empty() && findVolume(queue.rules.storage, mount.claim) == nullptr,
        leave::kClaim, mount.claim);
  }
  return words;
}

/// Nothing unless the word is of that kind.
std::optional<bool> mayMount(const std::string& word, std::string_view kind,
                             const std::vector<std::string>& roots) {
  if (!word.starts_with(kind)) {
    return std::nullopt;
  }
  const std::string source = word.substr(kind.size());
  return (source + "/").find("/../") == std::string::npos &&
         std::ranges::any_of(roots, [&](const auto& root) { return isWithin(source, root); });
}

}  // namespace

bool hasLeave(const KubernetesRules& rules, std::string_view word) {
  const bool ofRota = word.substr(word.find(':') + 1).starts_with("rota");
  return std::ranges::any_of(rules.allow, [&](std::string_view allowed) {
    return allowed == word || (!ofRota && allowed.ends_with('*') &&
                               word.starts_with(allowed.substr(0, allowed.size() - 1)));
  });
}

std::optional<std::string> problemWithLeave(const std::string& word) {
  if (std::ranges::count(kPlainLeave, word) > 0 ||
      std::ranges::any_of(kNamedLeave, [&word](std::string_view kind) {
        return word.starts_with(kind) && word.size() > kind.size();
      })) {
    return std::nullopt;
  }
  if (word.starts_with("hostPath") || word.starts_with("nfs")) {
    return "host paths and NFS are allowed in `allowMounts`";
  }
  return concat("must be among ", joined(kPlainLeave), ", ", joined(kNamedLeave, "NAME, "), "NAME");
}

std::optional<Refusal> refuseWithoutLeave(const JobSpec& spec, const Queue& queue, bool admin) {
  if (admin || !hasImage(spec)) {
    return std::nullopt;
  }
  const AllowedMounts& mounts = queue.rules.storage.allowMounts;
  for (const std::string& asked : leaveAskedFor(spec, queue)) {
    const bool hasField = asked.starts_with(leave::kPrivilegedFor);
    const std::string word(hasField ? leave::kPrivileged : std::string_view(asked));
    std::optional<bool> mountable = mayMount(word, leave::kHostPath, mounts.hostPaths);
    mountable = mountable ? mountable : mayMount(word, leave::kNfs, mounts.nfs);
    if (!mountable.value_or(hasLeave(queue.rules.kubernetes, word))) {
      return Refusal{
          RefusalKind::forbidden,
          concat("queue \"", queue.name, "\" does not allow \"", word, "\" on Kubernetes",
                 hasField ? ", which its pod template needs for " +
                                asked.substr(leave::kPrivilegedFor.size())
                          : ""),
          concat("An admin can add it to the queue's `",
                 mountable ? "allowMounts" : "kubernetes.allow", "` in the config file.")};
    }
  }
  return std::nullopt;
}

}  // namespace rota
