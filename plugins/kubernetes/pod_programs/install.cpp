#include "plugins/kubernetes/pod_programs/install.h"

#include <sys/stat.h>
#include <unistd.h>

#include "plugins/kubernetes/pod_programs/pod.h"

namespace rota::kube {

void installTools(bool withSudo) {
  namespace fs = std::filesystem;
  const bool withCopies = !launchOfPod().stageIn.empty() || !launchOfPod().stageOut.empty();
  umask(022);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(kToolsFolder)) {
    const Path target = kToolsTarget / entry.path().lexically_relative(kToolsFolder);
    const Path name = target.filename();
    if (entry.is_directory()) {
      fs::create_directories(target);
    } else if ((name != "rclone" || withCopies) && (name != "sudo" || withSudo)) {
      fs::copy_file(entry, target, fs::copy_options::overwrite_existing);
    }
  }
  if (withSudo) {
    fs::permissions(Path(kToolsTarget) / "bin/sudo", fs::perms::set_uid, fs::perm_options::add);
  }
}

void installAccess(uid_t uid, gid_t gid) {
  if (getuid() != uid && (setgid(gid) != 0 || setuid(uid) != 0)) {
    local::throwErrno("take on the pod's account");
  }
  if (launchOfPod().access) {
    writeAccessFiles(*launchOfPod().access);
  }
}

}  // namespace rota::kube
