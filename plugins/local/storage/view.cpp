#include "plugins/local/storage/view.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "core/wording.h"
#include "plugins/local/storage/sockets.h"
#include "plugins/local/storage/tool.h"

namespace rota::local {

View makeView(const ViewPlan& plan) {
  PacketSockets talk;
  std::vector<std::string> arguments = plan.bwrapArguments();
  arguments.insert(arguments.end(), {"/bin/sh", "-c", "echo $$; read end; exit 0"});
  Tool bwrap({.program = findTool("bwrap"), .arguments = arguments, .talk = talk.far.get()});
  talk.far.reset();

  std::array<char, 32> line{};
  const bool spoke = read(talk.near.get(), line.data(), line.size() - 1) > 0;
  const auto shell = leadingNumber(line.data());
  if (!spoke || !shell) {
    talk.near.reset();
    bwrap.succeeds();
    throw std::runtime_error(bwrap.complaint());
  }
  View view;
  view.emplace_back(open(concat("/proc/", *shell, "/ns/mnt").c_str(), O_RDONLY | O_CLOEXEC));
  if (view.back() && geteuid() != 0) {
    view.emplace_back(ioctl(view.back().get(), NS_GET_USERNS));
  }
  if (!view.back()) {
    throwErrno("open bubblewrap's namespaces");
  }
  talk.near.reset();
  if (!bwrap.succeeds()) {
    throw std::runtime_error(bwrap.complaint());
  }
  return view;
}

bool enterView(const View& view) {
  if (view.empty()) {
    return true;
  }
  const bool ownUsers = view.size() > 1;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  // Whoever joins a user namespace has every capability in it.
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         (!ownUsers || setns(view[1].get(), CLONE_NEWUSER) == 0) &&
         setns(view[0].get(), CLONE_NEWNS) == 0 &&
         (!ownUsers || syscall(SYS_capset, &header, none.data()) == 0);
}

}  // namespace rota::local
