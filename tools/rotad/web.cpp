#include "tools/rotad/web.h"

#include "core/wording.h"
#include "rpc/server/listener.h"

namespace rota {
namespace {

std::filesystem::path webFolderOf(const std::filesystem::path& home) {
  std::filesystem::path folder = home / "web";
  std::filesystem::create_directory(folder);
  std::filesystem::permissions(folder, std::filesystem::perms::owner_all);
  return folder;
}

kj::AutoCloseFd listenForHttp(const Address& address, const std::filesystem::path& portFile) {
  try {
    return portFile.empty() ? listenOn(address) : listenAsBefore(address, portFile);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(concat("cannot serve HTTP on ", address.text(), ": ", error.what()));
  }
}

}  // namespace

Web::Web(EventLoop& loop, WebOptions options, const std::filesystem::path& home)
    : loop_(loop), options_(std::move(options)) {
  const Address wanted = Address::parse(options_.http);
  kj::AutoCloseFd socket = listenForHttp(wanted, home.empty() ? home : webFolderOf(home) / "port");
  socket_ = socket.get();
  options_.http = Address{wanted.host, localAddressOf(socket_).port}.text();
  sharesPort_ = listensOnLoopback(socket_) && options_.naming.certificate.empty() &&
                (options_.dashboard.empty() || options_.dashboard == options_.http);
  plain_.emplace(std::move(socket), [this](const HttpRequest& request, const Respond& respond) {
    serve(request, respond, sharesPort_);
  });
}

void Web::prepareDashboard(const std::filesystem::path& home, Server::Options& server) {
  if (options_.dashboard == WebOptions::kOff) {
    return;
  }
  const std::filesystem::path folder = webFolderOf(home);
  const Address wanted = options_.dashboard.empty() ? Address{Address::parse(options_.http).host, 0}
                                                    : Address::parse(options_.dashboard);
  kj::AutoCloseFd own =
      sharesPort_ ? kj::AutoCloseFd() : listenForHttp(wanted, folder / "dashboard-port");
  const dashboard::Entrance entrance =
      entranceAt(sharesPort_ ? socket_ : own.get(), wanted.host, options_.naming, folder);
  dashboard::Site& site = site_.emplace(
      entrance.site, [this](const dashboard::ApiCall& call) { calls_.value().answer(call); });
  if (!sharesPort_) {
    ofDashboard_.emplace(
        std::move(own),
        [this](const HttpRequest& request, const Respond& respond) {
          serve(request, respond, true);
        },
        entrance.identity);
  }
  server.dashboard = site.url();
  server.login = [&site](const Principal& principal) { return site.link(principal); };
}

void Web::beginServing(Engine& engine, Server& server, std::function<void(const Respond&)> scrape) {
  scrape_ = std::move(scrape);
  calls_.emplace(loop_, engine, server);
  probes_.beginServing();
}

void Web::stopReplaying() { calls_.value().stopReplaying(); }

void Web::serve(const HttpRequest& request, const Respond& respond, bool withDashboard) {
  const std::string& path = request.path;
  const bool isPublic = path == "/metrics" || path == "/healthz" || path == "/readyz";
  if (!isPublic && !withDashboard) {
    respond({.status = 404, .body = "There is no such page. Try /metrics.\n"});
  } else if (isPublic && request.method != "GET" && request.method != "HEAD") {
    respond({.status = 405,
             .body = "This page can only be read.\n",
             .headers = {{"Allow", "GET, HEAD"}}});
  } else if (path == "/healthz") {
    probes_.alive(respond);
  } else if (path == "/readyz" || !probes_.isServing()) {
    probes_.ready(respond);
  } else if (path == "/metrics") {
    scrape_(respond);
  } else {
    site_.value().serve(request, respond);
  }
}

}  // namespace rota
