// rota-pod: what a pod on Kubernetes needs and its image may lack. It is linked statically.
//
//   install [UID GID [sudo]]  in the tools image, fills the pod's volume
//   account UID GID FOLDER    in the job's image, writes its passwd and group with the owner added
//   run COMMAND...            is the container's command
//   start                     is its postStart hook, where the image's entrypoint runs
//   serve                     keeps the endpoints open
//   link                      is the controller's way to that process
//   resolve HOST              waits until a peer has its name, for ssh

#include <fcntl.h>
#include <netdb.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <thread>

#include "plugins/kubernetes/pod_programs/account.h"
#include "plugins/kubernetes/pod_programs/command.h"
#include "plugins/kubernetes/pod_programs/install.h"
#include "plugins/kubernetes/pod_programs/name_services.h"
#include "plugins/kubernetes/pod_programs/pod.h"
#include "plugins/kubernetes/pod_programs/server.h"
#include "plugins/local/endpoints/login.h"
#include "plugins/local/shim/waiting.h"

namespace rota::kube {
namespace {

void writeAccount(uid_t uid, gid_t gid, const Path& folder) {
  OwnerAccount account{launchOfPod().owner, uid, gid};
  if (const std::string home = "/home/" + account.name;
      std::ranges::count(launchOfPod().mounts, home, &PodMount::path) > 0) {
    account.home = home;
  }
  account.shell = access("/bin/bash", X_OK) == 0 ? "/bin/bash" : account.shell;
  const auto ofImage = [](const char* path) {
    std::ifstream file(path);
    return std::string(std::istreambuf_iterator<char>(file), {});
  };
  umask(022);
  for (const auto& [name, text] : {std::pair("passwd", passwdWith(ofImage("/etc/passwd"), account)),
                                   std::pair("group", groupWith(ofImage("/etc/group"), account))}) {
    if (!local::publishFile(folder / name, text, geteuid(), 0644)) {
      local::throwErrno("write", folder / name);
    }
  }
}

void awaitName(const char* host) {
  const local::Instant end = local::instantIn(60 * kSecond);
  addrinfo* found = nullptr;
  while (getaddrinfo(host, nullptr, nullptr, &found) != 0) {
    if (local::isDue(end)) {
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
  freeaddrinfo(found);
}

int runPodProgram(int argc, char** argv) {
  const std::string_view verb = argc > 1 ? argv[1] : "";
  const auto id = [argv](int at) { return static_cast<uid_t>(std::stoul(argv[at])); };
  if (verb == "install") {
    installTools(argc == 5);
    if (argc >= 4) {
      installAccess(id(2), id(3));
    }
  } else if (verb == "account" && argc == 5) {
    writeAccount(id(2), id(3), argv[4]);
  } else if (verb == "run" && argc > 2) {
    return runCommand(argv + 2);
  } else if (verb == "start") {
    startBesideCommand();
  } else if (verb == "serve") {
    runServer();
  } else if (verb == "link") {
    runLink();
  } else if (verb == "resolve" && argc == 3) {
    awaitName(argv[2]);
  } else if (const char* pod = std::getenv(local::kLoginVariable)) {
    local::becomeLogin(pod, argv + 1);
  } else {
    std::fputs("rota-pod is started by Rota, in its pods on Kubernetes.\n", stderr);
    return 2;
  }
  return 0;
}

}  // namespace
}  // namespace rota::kube

int main(int argc, char** argv) {
  try {
    rota::kube::useBuiltInNameServices();
    return rota::kube::runPodProgram(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rota-pod: %s\n", error.what());
    return 1;
  }
}
