#include "tools/common/status_text.h"

#include <algorithm>
#include <cctype>
#include <ctime>

#include "core/kubernetes.h"
#include "core/wording.h"

namespace rota {
namespace {

std::string shellWord(const std::string& word) {
  const auto isPlain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c > 0x7f ||
           std::string_view("_-+=/.,:@%").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, isPlain)) {
    return word;
  }
  std::string text = "'";
  for (const char c : word) {
    text += c == '\'' ? "'\\''" : std::string(1, c);
  }
  return text + "'";
}

template <typename Source>
std::string sourceText(const Source& source) {
  return source.hostPath + source.nfs + source.store +
         (source.claim.empty() ? "" : "claim " + source.claim);
}

std::string volumeText(const Volume& volume) {
  return concat(volume.name, " from ", sourceText(volume), volume.readOnly ? " (read-only)" : "");
}

std::string allowanceText(const AllowedMounts& allowed) {
  std::vector<std::string> sources = allowed.hostPaths;
  sources.insert(sources.end(), allowed.nfs.begin(), allowed.nfs.end());
  if (allowed.stores) {
    sources.emplace_back("object stores");
  }
  return joined(sources, ", ");
}

}  // namespace

Colour colourOf(const std::string& state) {
  if (state == "finished" || state == "ready") {
    return Colour::green;
  }
  if (state == "failed" || state == "killed" || state == "lost" || state == "quarantined") {
    return Colour::red;
  }
  return state == "running" ? Colour::cyan : Colour::yellow;
}

std::string phrasesText(std::initializer_list<std::pair<const char*, std::string>> phrases) {
  std::vector<std::string> parts;
  for (const auto& [label, value] : phrases) {
    if (!value.empty()) {
      parts.push_back(label + value);
    }
  }
  return joined(parts, "; ");
}

std::string timeText(Micros time) {
  const std::time_t seconds = time / kSecond;
  std::tm parts{};
  localtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", &parts)};
}

std::string commandText(const std::vector<std::string>& command) {
  std::vector<std::string> words(command.size());
  std::ranges::transform(command, words.begin(), shellWord);
  return printable(joined(words, " "));
}

std::string labelsText(const std::vector<Variable>& labels) {
  std::vector<std::string> parts;
  parts.reserve(labels.size());
  for (const auto& [name, value] : labels) {
    parts.push_back(concat(name, "=", value));
  }
  return joined(parts, ", ");
}

std::string shapeText(const Resources& resources, const std::string& gpuType) {
  return formatResources(resources) + (gpuType.empty() ? "" : " (" + gpuType + ")");
}

std::string endpointText(const EndpointSpec& endpoint) {
  return concat(endpoint.name.empty() ? nameOf(endpoint.kind) : endpoint.name,
                endpoint.port ? concat(":", *endpoint.port) : "",
                endpoint.role.empty() ? "" : " on " + endpoint.role);
}

std::string mountText(const Mount& mount) {
  return concat(
      mount.path, " from ", mount.volume.empty() ? sourceText(mount) : "volume " + mount.volume,
      mount.subPath.empty() ? "" : "/" + mount.subPath, mount.readOnly ? " (read-only)" : "",
      mount.optional ? " (optional)" : "", mount.multiPod ? " (multi-pod)" : "",
      mount.roles.empty() ? "" : " for " + joined(mount.roles, ", "));
}

std::string taintText(const Taint& taint) {
  return concat(taint.key.empty() ? "any" : taint.key, taint.value.empty() ? "" : "=", taint.value,
                taint.effect.empty() ? "" : ":", taint.effect);
}

std::string rulesText(const QueueRules& rules) {
  const KubernetesRules& kubernetes = rules.kubernetes;
  return phrasesText(
      {{"members ", joined(rules.members, ", ")},
       {"admins ", joined(rules.admins, ", ")},
       {"GPUs per user ", rules.gpusPerUser ? formatThousandths(*rules.gpusPerUser) : ""},
       {"GPU type ", rules.gpuType},
       {"on end ", commandText(rules.onEnd)},
       {"mounts ", listText(rules.storage.mounts, mountText)},
       {"volumes ", listText(rules.storage.volumes, volumeText)},
       {"jobs may mount ", allowanceText(rules.storage.allowMounts)},
       {"placed by ", kubernetes.placement == placement::kRota ? "" : kubernetes.placement},
       {"scheduler's queue ", kubernetes.schedulerQueue},
       {"priority class ", kubernetes.priorityClass},
       {"pull secrets ", joined(kubernetes.pullSecrets)},
       {"tolerates ", listText(kubernetes.tolerations, taintText)},
       {"leave for ", joined(kubernetes.allow)}});
}

std::string attemptText(const AttemptKey& key) {
  return concat(podName(key.role, key.index), " of job ", key.job,
                key.task == 0 ? "" : concat(", task ", key.task), ", attempt ", key.attempt);
}

}  // namespace rota
