#include "plugins/local/storage/staging.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include "core/wording.h"
#include "plugins/local/storage/tool.h"

namespace rota::local {

void leaveHostMounts() {
  const uid_t uid = geteuid();
  const gid_t gid = getegid();
  if (unshare(uid == 0 ? CLONE_NEWNS : CLONE_NEWNS | CLONE_NEWUSER) != 0) {
    throwErrno("make a mount namespace");
  }
  if (uid != 0 && !(writeExisting("/proc/self/setgroups", "deny") &&
                    writeExisting("/proc/self/uid_map", concat(uid, " ", uid, " 1")) &&
                    writeExisting("/proc/self/gid_map", concat(gid, " ", gid, " 1")))) {
    throwErrno("set up a user namespace");
  }
  // Not private, so that what the host mounts later, as an automounter does, still arrives.
  if (mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0) {
    throwErrno("part from the host's mounts");
  }
}

void checkNfs() {
  if (geteuid() != 0) {
    throw std::runtime_error("NFS needs a daemon that runs as root");
  }
  findTool("mount.nfs");
  // Unlike /proc/filesystems, this knows of a module that is not loaded yet.
  if (!Fd(fsopen("nfs", FSOPEN_CLOEXEC))) {
    throwErrno("use the kernel's NFS client");
  }
}

void mountNfs(const std::string& source, const Path& point, bool readOnly) {
  if (source.starts_with('-')) {
    throw std::runtime_error("that is not a server's name");
  }
  // Without retry=0, it would keep the cause of a failure to itself for two minutes.
  Tool helper({.program = findTool("mount.nfs"),
               .arguments = {source, point, "-n", "-o",
                             concat(readOnly ? "ro" : "rw", ",nosuid,nodev,retry=0")},
               .env = {"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}});
  if (!helper.succeeds()) {
    throw std::runtime_error(helper.complaint());
  }
}

Fd mountFuse(const Path& point, const Account& owner, bool readOnly) {
  Fd device = openFile("/dev/fuse", O_RDWR);
  if (!device) {
    throwErrno("open /dev/fuse");
  }
  // The daemon's own account keeps the group that it runs with.
  const gid_t gid = owner.uid() == geteuid() ? getegid() : owner.gid();
  const std::string options =
      concat("fd=", device.get(), ",rootmode=40000,user_id=", owner.uid(), ",group_id=", gid);
  if (mount("rota", point.c_str(), "fuse.rclone", MS_NOSUID | MS_NODEV | (readOnly ? MS_RDONLY : 0),
            options.c_str()) != 0) {
    throwErrno("mount a FUSE file system");
  }
  return device;
}

}  // namespace rota::local
