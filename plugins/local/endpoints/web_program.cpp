#include "plugins/local/endpoints/web_program.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/wording.h"

namespace rota::local {

WebProgram::WebProgram(const OpeningRequest& request, const std::string& address,
                       std::uint16_t port)
    : folder_(request.pod.folder / "tmp" / nameOf(request.spec.kind)),
      address_(address),
      probe_({address}, freePort(address, port)) {
  // To Jupyter, an empty token means no login.
  if (request.access.keys.token.empty()) {
    throw std::runtime_error("the job has no token to protect it with");
  }
  makeDirectory(folder_, 0700);
}

Path WebProgram::write(const std::string& name, std::string_view content) const {
  Path path = folder_ / name;
  if (!publishFile(path, content, geteuid())) {
    throwErrno("write", path);
  }
  return path;
}

void WebProgram::start(std::vector<std::string> command, Environment env) {
  name_ = command[0];
  env.merge(podEnvironment());
  const Fd log = openFile(write("output", ""), O_WRONLY | O_APPEND);
  child_.emplace(Child::Setup{.command = std::move(command),
                              .env = std::move(env),
                              .output = log.get(),
                              .errors = log.get()});
}

bool WebProgram::listens() {
  if (child_->hasEnded()) {
    // What it said is for the owner alone, and has to outlast the next start.
    const Path kept = folder_ / "last-output";
    std::error_code gone;
    std::filesystem::rename(folder_ / "output", kept, gone);
    throw std::runtime_error(
        concat(name_, " ", child_->ending(), "; its output is in ", kept.string()));
  }
  return probe_.listens() && isOwnListener(address_, port());
}

}  // namespace rota::local
