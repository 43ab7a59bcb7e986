#include "plugins/kubernetes/cluster_record.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/wording.h"
#include "plugins/kubernetes/client/connection.h"
#include "plugins/kubernetes/json_view.h"
#include "plugins/local/common/posix.h"

namespace rota::kube {
namespace {

bool hasPodsOnKubernetes(const State& state) {
  return std::ranges::any_of(state.cluster.nodes, [&state](const auto& entry) {
    return entry.second.info.kubernetes && !state.index.capacity.room(entry.first).attempts.empty();
  });
}

}  // namespace

void recordCluster(const std::filesystem::path& folder, const Connection& connection,
                   const State& state) {
  local::makeDirectory(folder, S_IRWXU);
  const std::filesystem::path file = folder / "cluster.json";
  const auto parsed = JsonView::parse(local::readFile(file).value_or(""));
  const JsonView last(*parsed);
  // A cluster may get another address, or another CA, and still be the same.
  const std::string authority = inBase64(connection.authority.text);
  const bool sameCluster = last["server"].text() == connection.server ||
                           (!authority.empty() && last["authority"].text() == authority);
  if (last && !(sameCluster && last["namespace"].text() == connection.space) &&
      hasPodsOnKubernetes(state)) {
    throw std::runtime_error(concat(
        "this home has pods in namespace ", last["namespace"].text(), " at ", last["server"].text(),
        ", and cannot use namespace ", connection.space, " at ", connection.server,
        " until they have ended\n  To give them up, remove ", file.string()));
  }
  if (!local::publishFile(
          file,
          concat(R"({"namespace":)", asJsonString(connection.space), R"(,"server":)",
                 asJsonString(connection.server), R"(,"authority":")", authority, "\"}\n"),
          geteuid())) {
    local::throwErrno("write", file);
  }
}

}  // namespace rota::kube
