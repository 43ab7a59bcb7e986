#include "core/shortage.h"

#include "core/kubernetes.h"
#include "core/wording.h"

namespace rota {

std::optional<Kind> shortage(const Resources& have, const Resources& need) {
  std::vector<Kind> kinds{{"gpu", "--gpus ", &Resources::gpu, formatThousandths},
                          {"memory", "--memory ", &Resources::memory, formatBytes},
                          {"cpu", "--cpus ", &Resources::cpu, formatThousandths}};
  for (const Amount& amount : need.custom) {
    kinds.push_back({amount.name, concat("--resource ", amount.name, "="),
                     [name = amount.name](const Resources& in) { return customCount(in, name); },
                     [](std::int64_t count) { return std::to_string(count); }});
  }
  for (Kind& kind : kinds) {
    if (kind.of(need) > kind.of(have)) {
      return std::move(kind);
    }
  }
  return std::nullopt;
}

std::optional<Kind> shortage(const Cluster& cluster, const JobSpec& spec, const Resources& have,
                             const Resources& need) {
  std::optional<Kind> kind = shortage(have, need);
  if (kind && kind->name == "gpu" && hasImage(spec)) {
    kind->alias = cluster.kubernetes.gpuResource;
  }
  return kind;
}

}  // namespace rota
