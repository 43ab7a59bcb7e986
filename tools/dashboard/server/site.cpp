#include "tools/dashboard/server/site.h"

#include <charconv>

#include "plugins/formats/text.h"
#include "plugins/this_machine.h"
#include "tools/dashboard/server/host_names.h"
#include "tools/dashboard/server/pages.h"

namespace rota::dashboard {
namespace {

constexpr std::string_view kLoginPath = "/login/";
constexpr std::string_view kApiPath = "/api/";
constexpr std::string_view kKeyPlaceholder = "ROTA_LOGIN_KEY";

constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

std::string valueIn(const std::map<std::string, std::string>& values, const std::string& name) {
  const auto found = values.find(name);
  return found == values.end() ? "" : found->second;
}

HttpResponse responseWith(const Page& page, const std::string& key = "") {
  HttpResponse response{.type = std::string(page.type),
                        .body = std::string(page.content),
                        .headers = {{"Content-Security-Policy", kContentPolicy},
                                    {"Referrer-Policy", "same-origin"},
                                    {"Cross-Origin-Opener-Policy", "same-origin"},
                                    {"Cross-Origin-Resource-Policy", "same-origin"}}};
  if (const auto at = response.body.find(kKeyPlaceholder);
      at != std::string::npos && page.type.starts_with("text/html")) {
    response.body.replace(at, kKeyPlaceholder.size(), key);
  }
  return response;
}

HttpResponse onlyBy(const std::string& methods) {
  return {.status = 405,
          .body = concat("This address takes ", methods, ".\n"),
          .headers = {{"Allow", methods}}};
}

std::optional<Position> parsePosition(const std::string& text) {
  Position position = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), position);
  return error == std::errc() && *end == '\0' ? std::optional(position) : std::nullopt;
}

}  // namespace

Site::Site(Options options, std::function<void(ApiCall)> answer)
    : options_(std::move(options)),
      scheme_(options_.tls ? "https://" : "http://"),
      // One host may have several controllers.
      cookieName_(concat("rota-", options_.address.port)),
      answer_(std::move(answer)),
      logins_(options_.loginFile, options_.address.port) {}

std::string Site::url() const { return concat(scheme_, options_.address.text()); }

LoginReply Site::link(const Principal& principal, Micros lifetime) {
  const Micros expiresAt = wallMicros() + lifetime;
  return {concat(url(), kLoginPath, logins_.issue(principal, expiresAt)), expiresAt,
          options_.certificate};
}

void Site::serve(const HttpRequest& request, const Respond& respond) {
  if (!answersTo(valueIn(request.headers, "host"))) {
    respond({.status = 403,
             .body = concat("The dashboard does not answer to that name. Open ", url(),
                            ", or start it with --dashboard-host NAME.\n")});
  } else if (request.path.starts_with(kApiPath)) {
    call(request, respond);
  } else if (request.path.starts_with(kLoginPath)) {
    respond(request.method == "GET" ? logIn(request.path.substr(kLoginPath.size()))
                                    : onlyBy("GET"));
  } else {
    respond(page(request));
  }
}

/// A stranger's name that has been made to resolve to this machine is none of these. The port is
/// free, since a tunnel may change it.
bool Site::answersTo(const std::string& hostHeader) const {
  const std::string host = hostIn(hostHeader);
  return isNumeric(host) || host == "localhost" || host == lowered(options_.address.host);
}

bool Site::isFromOwnPage(const HttpRequest& request) const {
  const auto origin = request.headers.find("origin");
  const std::string host = valueIn(request.headers, "host");
  // A proxy before a dashboard on loopback may add TLS.
  return origin == request.headers.end() || origin->second == scheme_ + host ||
         origin->second == "https://" + host;
}

std::string Site::cookieHeader(const std::string& value, Micros lifetime) const {
  return concat(cookieName_, "=", value, "; Path=/; Max-Age=", lifetime / kSecond,
                "; HttpOnly; SameSite=Lax", options_.tls ? "; Secure" : "");
}

HttpResponse Site::logIn(const std::string& token) {
  const auto secrets = logins_.redeem(token, wallMicros());
  if (!secrets) {
    return {
        .status = 401,
        .body = "This link has been used, or has expired. `rota dashboard` prints a new one.\n"};
  }
  HttpResponse response = responseWith(pageAt("/").value_or(Page()), secrets->key);
  response.headers.emplace_back("Set-Cookie", cookieHeader(secrets->cookie, kLoginLifetime));
  return response;
}

HttpResponse Site::page(const HttpRequest& request) const {
  if (!logins_.knows(valueIn(request.cookies, cookieName_), wallMicros())) {
    return notLoggedIn();
  }
  const auto found = pageAt(request.path);
  if (!found) {
    return {.status = 404, .body = "There is no such page.\n"};
  }
  return request.method == "GET" || request.method == "HEAD" ? responseWith(*found)
                                                             : onlyBy("GET, HEAD");
}

void Site::call(const HttpRequest& request, const Respond& respond) {
  const Logins::Secrets secrets{valueIn(request.cookies, cookieName_),
                                valueIn(request.headers, "x-rota-key")};
  const auto principal = logins_.principalOf(secrets, wallMicros());
  const std::string method = request.path.substr(kApiPath.size());
  const auto at = parsePosition(valueIn(request.query, "at"));
  if (!isFromOwnPage(request)) {
    respond({.status = 403, .body = "Calls from other sites are refused.\n"});
  } else if (!principal) {
    respond(notLoggedIn());
  } else if (request.method != "POST") {
    respond(onlyBy("POST"));
  } else if (request.query.size() != (at ? 1 : 0)) {
    respond(badRequest("The only parameter is `at`, a position in the log."));
  } else if (method == "logout") {
    logins_.end(secrets.cookie);
    respond({.type = kJsonType, .body = "{}", .headers = {{"Set-Cookie", cookieHeader("", 0)}}});
  } else {
    answer_({*principal, method, at, request.body.empty() ? "{}" : request.body, respond});
  }
}

}  // namespace rota::dashboard
