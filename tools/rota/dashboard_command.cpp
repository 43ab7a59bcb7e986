#include <iostream>

#include "plugins/formats/json.h"
#include "tools/common/terminal.h"
#include "tools/rota/commands.h"
#include "tools/rota/connection.h"

namespace rota {
namespace {

int printLoginLink(const CommonOptions& options) {
  const Client::Options target = briefly(options);
  const LoginReply login = Client(target).login();
  std::cout << printable(options.json ? toJson(login) : login.url) << '\n';
  if (options.json) {
    return kExitDone;
  }
  checkOutput();
  std::string hint;
  if (!login.certificate.empty()) {
    hint = "If your browser does not trust the certificate, check that its SHA-256 is\n" +
           login.certificate;
  } else if (!target.address.empty() || std::getenv("SSH_CONNECTION") != nullptr) {
    hint =
        "It is served on the controller's loopback. From another machine, forward its port\n"
        "with `ssh -L`, or start rotad with --dashboard 0.0.0.0:PORT.";
  }
  printNote("the link logs in as you, once, within 5 minutes", hint);
  return kExitDone;
}

}  // namespace

Command dashboardCommand() {
  const auto options = std::make_shared<CommonOptions>();
  return {.name = "dashboard",
          .summary = "Print a link that opens the dashboard, logged in as you",
          .details = "The link works once. The login has your rights, and lasts for a week.",
          .flags = {jsonFlag(*options), homeFlag(*options)},
          .examples = {"rota dashboard", "xdg-open \"$(rota dashboard)\""},
          .run = [options] { return printLoginLink(*options); }};
}

}  // namespace rota
