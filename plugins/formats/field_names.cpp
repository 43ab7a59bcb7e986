#include "plugins/formats/field_names.h"

#include <algorithm>
#include <map>

#include "plugins/formats/text.h"

namespace rota {
namespace {

// Other schedulers' words, which spelling does not lead to.
std::optional<std::string> synonymAmong(const std::string& name,
                                        const std::vector<std::string>& known) {
  static const std::map<std::string, std::string> kSynonyms{{"args", "command"},
                                                            {"cmd", "command"},
                                                            {"script", "command"},
                                                            {"cores", "cpu"},
                                                            {"cwd", "directory"},
                                                            {"workdir", "directory"},
                                                            {"workingdir", "directory"},
                                                            {"environment", "env"},
                                                            {"mem", "memory"},
                                                            {"ram", "memory"},
                                                            {"nvidia.com/gpu", "gpu"},
                                                            {"partition", "queue"},
                                                            {"time", "timeLimit"},
                                                            {"timeout", "timeLimit"},
                                                            {"retry", "retries"},
                                                            {"exclude", "excludeNodes"},
                                                            {"selector", "nodeSelector"},
                                                            {"epilog", "onEnd"},
                                                            {"users", "members"},
                                                            {"partitions", "queues"},
                                                            {"allowance", "gpusPerUser"},
                                                            {"halflife", "fairShareHalfLife"},
                                                            {"limits", "quota"},
                                                            {"mountpath", "path"},
                                                            {"target", "path"},
                                                            {"source", "from"},
                                                            {"src", "from"},
                                                            {"dest", "to"},
                                                            {"destination", "to"},
                                                            {"volumes", "mounts"},
                                                            {"container", "image"},
                                                            {"imagepullsecrets", "pullSecrets"},
                                                            {"minavailable", "minMember"},
                                                            {"persistentvolumeclaim", "claim"},
                                                            {"pvc", "claim"},
                                                            {"nprocpernode", "procsPerNode"},
                                                            {"slotsperworker", "slots"}};
  const auto synonym = kSynonyms.find(lowered(name));
  if (synonym == kSynonyms.end() || std::ranges::find(known, synonym->second) == known.end()) {
    return std::nullopt;
  }
  return synonym->second;
}

}  // namespace

std::optional<std::string> fieldMeantBy(const std::string& name,
                                        const std::vector<std::string>& known) {
  if (auto synonym = synonymAmong(name, known)) {
    return synonym;
  }
  return nearestName(name, known, std::max<std::size_t>(name.size() / 2, 1));
}

std::optional<std::string> resourceMeantBy(const std::string& name) {
  const std::vector<std::string> known{"cpu", "gpu", "memory", "gpuType"};
  if (auto synonym = synonymAmong(name, known)) {
    return synonym;
  }
  const bool mayBeOtherProcessor = name.size() == 3 && lowered(name).ends_with("pu");
  const std::size_t edits = name.size() <= 5 ? 1 : 2;
  return nearestName(name, known, mayBeOtherProcessor ? 0 : edits);
}

}  // namespace rota
