#include "tools/dashboard/server/serve_command.h"

#include <csignal>
#include <iostream>

#include "core/version.h"
#include "core/wording.h"
#include "plugins/formats/json.h"
#include "tools/dashboard/server/entrance.h"
#include "tools/dashboard/server/past_calls.h"

namespace rota::dashboard {
namespace {

struct ServeOptions {
  std::filesystem::path source;
  Address address{"127.0.0.1", 0};
  Naming naming;
};

kj::AutoCloseFd listenForBrowsers(const Address& address) {
  try {
    return listenOn(address);
  } catch (const std::runtime_error& error) {
    throw ProgramError(kExitFailed,
                       concat("cannot listen on ", address.text(), ": ", error.what()));
  }
}

int serveLog(const ServeOptions& options) {
  Source source(options.source);
  source.hideProgress();

  // Before any thread starts, so that sigwait() gets them.
  sigset_t endings;
  sigemptyset(&endings);
  sigaddset(&endings, SIGINT);
  sigaddset(&endings, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);

  const ControllerStatus status{.version = version(),
                                .position = source.end(),
                                .home = std::filesystem::absolute(options.source)};
  PastCalls past(source, false);
  kj::AutoCloseFd socket = listenForBrowsers(options.address);
  const Entrance entrance = entranceAt(socket.get(), options.address.host, options.naming, {});
  Site site(entrance.site, [&](ApiCall call) {
    if (call.method == "status") {
      call.respond({.type = kJsonType, .body = toJson(status)});
    } else {
      past.answer(std::move(call), source.end());
    }
  });
  const HttpServer server(std::move(socket), std::bind_front(&Site::serve, &site),
                          entrance.identity);

  std::cout << site.link({}, kLoginLifetime).url << '\n';
  checkOutput();
  printNote("the link works once; Ctrl-C stops serving",
            entrance.site.tls ? "The certificate's SHA-256 is " + entrance.site.certificate : "");
  int signal = 0;
  sigwait(&endings, &signal);
  return kExitDone;
}

}  // namespace

Command serveCommand() {
  const auto options = std::make_shared<ServeOptions>();
  std::vector<Flag> flags = flagsOf(options->naming);
  flags.insert(flags.begin(),
               {"--http", "HOST:PORT", "TLS unless on loopback (default 127.0.0.1:0, a free port)",
                into(options->address, Address::parse)});
  return {.name = "serve",
          .summary = "Serve the dashboard for a log, read-only, and print a link into it",
          .flags = flags,
          .operands = {{"DIR",
                        "A controller's home, stopped, running or copied; or a file from `export`",
                        into(options->source)}},
          .examples = {"rota-replay serve ./copied-home", "rota-replay serve incident.jsonl"},
          .run = [options] { return serveLog(*options); }};
}

}  // namespace rota::dashboard
