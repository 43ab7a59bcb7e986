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

constexpr const char* kRecordName = "cluster.json";

bool hasPodsOnKubernetes(const State& state) {
  const auto mayHavePod = [&state](const AttemptKey& key) {
    const Pod& pod = *state.livePod(key);
    return !pod.wait || pod.wait->reason != "NotFound";  // Its namespace does not exist.
  };
  return std::ranges::any_of(state.cluster.nodes, [&](const auto& entry) {
    return entry.second.info.kubernetes &&
           std::ranges::any_of(state.index.capacity.room(entry.first).attempts, mayHavePod);
  });
}

}  // namespace

std::optional<RecordedCluster> podsElsewhere(const std::filesystem::path& folder,
                                             const Connection* connection, const State& state) {
  const std::filesystem::path file = folder / kRecordName;
  const auto parsed = JsonView::parse(local::readFile(file).value_or(""));
  const JsonView last(*parsed);
  if (!last || !hasPodsOnKubernetes(state)) {
    return std::nullopt;
  }
  if (connection != nullptr && last["namespace"].text() == connection->space) {
    // A cluster may get another address, or another CA, and still be the same.
    const std::string authority = inBase64(connection->authority.text);
    if (last["server"].text() == connection->server ||
        (!authority.empty() && last["authority"].text() == authority)) {
      return std::nullopt;
    }
  }
  return RecordedCluster{file, last["namespace"].text(), last["server"].text()};
}

std::string placeOf(const Connection& connection) {
  return concat("namespace ", connection.space, " at ", connection.server);
}

void recordCluster(const std::filesystem::path& folder, const Connection& connection) {
  local::makeDirectory(folder, S_IRWXU);
  const std::filesystem::path file = folder / kRecordName;
  const std::string authority = inBase64(connection.authority.text);
  if (!local::publishFile(
          file,
          concat(R"({"namespace":)", asJsonString(connection.space), R"(,"server":)",
                 asJsonString(connection.server), R"(,"authority":")", authority, "\"}\n"),
          geteuid())) {
    local::throwErrno("write", file);
  }
}

}  // namespace rota::kube
