#include "tools/agent/agent_home.h"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>

#include "core/wording.h"
#include "rpc/random_name.h"
#include "tools/common/program.h"
#include "tools/daemon/daemon.h"

namespace rota {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFormat = "rota-agent 1";

void sync(const fs::path& path) {
  const kj::AutoCloseFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0 || fsync(file.get()) != 0) {
    throw std::system_error(errno, std::generic_category(), path.string());
  }
}

}  // namespace

AgentHome::AgentHome(fs::path path, std::string controllerHome, std::string node)
    : path_(std::move(path)),
      controllerHome_(std::move(controllerHome)),
      node_(std::move(node)),
      id_(randomName()) {
  makeHome(path_, "agent");
  if (fs::exists(path_ / kControllerLockName)) {
    throw ProgramError(kExitFailed, concat(path_.string(), " is a controller's home"),
                       "Give the agent another --home.");
  }
  openHomeToPods(path_);
  lock_ = lockFile(path_ / kAgentLockName);
  if (lock_.get() < 0) {
    throw ProgramError(kExitFailed, concat("another agent is running in ", path_.string()),
                       "Stop it, or give this one another --home.");
  }
  if (fs::exists(file_)) {
    readBinding();
  }
}

void AgentHome::readBinding() {
  std::ifstream file(file_);
  std::string format;
  std::string home;
  std::string node;
  if (!(std::getline(file, format) >> home >> node >> id_) || format != kFormat) {
    throw ProgramError(kExitFailed, concat(file_.string(), " is not in format \"", kFormat, "\""),
                       "Run the Rota that wrote it, or a newer one.");
  }
  if (home != controllerHome_ || node != node_) {
    throw ProgramError(
        kExitFailed,
        concat(path_.string(), " holds the pods of node ", node,
               home != controllerHome_ ? " of another controller" : ", not of " + node_),
        "Use that node's credential, or give this agent another --home.");
  }
  bound_ = true;
}

void AgentHome::bind() {
  if (std::exchange(bound_, true)) {
    return;
  }
  const fs::path draft = file_.string() + ".new";
  if (!(std::ofstream(draft) << concat(kFormat, "\n", controllerHome_, "\n", node_, "\n", id_, "\n")
                             << std::flush)) {
    throw std::system_error(errno, std::generic_category(), draft.string());
  }
  sync(draft);
  fs::rename(draft, file_);
  sync(path_);
}

}  // namespace rota
