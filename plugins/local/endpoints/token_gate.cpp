#include "plugins/local/endpoints/token_gate.h"

#include <civetweb.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/wording.h"
#include "plugins/local/endpoints/sockets.h"

namespace rota::local {
namespace {

constexpr std::size_t kLargestBody = std::size_t{16} << 20;

std::string drawSecret() {
  std::array<std::uint64_t, 2> bits{};
  if (getentropy(bits.data(), sizeof bits) != 0) {
    throwErrno("draw a secret");
  }
  return concat(bits[0], "-", bits[1]);
}

/// Takes as long wherever the two differ.
bool isSecret(std::string_view given, std::string_view secret) {
  if (given.size() != secret.size() || secret.empty()) {
    return false;
  }
  volatile int difference = 0;
  for (std::size_t at = 0; at < given.size(); ++at) {
    difference = difference | (given[at] ^ secret[at]);
  }
  return difference == 0;
}

/// Whether a part of `list`, which may be null, is `label` and then the secret.
bool showsSecret(const char* list, char separator, std::string_view label,
                 std::string_view secret) {
  return std::ranges::any_of(
      split(list != nullptr ? list : "", separator), [&](std::string_view part) {
        part.remove_prefix(std::min(part.find_first_not_of(' '), part.size()));
        return part.starts_with(label) && isSecret(part.substr(label.size()), secret);
      });
}

int refuseRequest(mg_connection* connection, int status, const char* why) {
  mg_send_http_error(connection, status, "%s\n", why);
  return status;
}

bool isPassedOn(const char* header) {
  return std::ranges::none_of(
      std::array{"Authorization", "Connection", "Content-Length", "Cookie", "Expect",
                 "Transfer-Encoding"},
      [header](const char* own) { return mg_strcasecmp(header, own) == 0; });
}

}  // namespace

TokenGate::TokenGate(const std::string& address, std::uint16_t port, std::string token,
                     std::uint16_t backendPort)
    : port_(freePort(address, port)),
      backendPort_(backendPort),
      token_(std::move(token)),
      backendPath_("/" + drawSecret()),
      // A browser sends a cookie to every port of the host, so this one opens nothing else.
      cookieName_(concat("rota-", port_, "=")),
      cookie_(drawSecret()),
      context_(nullptr, mg_stop) {
  mg_callbacks callbacks{};
  callbacks.begin_request = [](mg_connection* connection) {
    return static_cast<TokenGate*>(mg_get_request_info(connection)->user_data)->answer(connection);
  };
  const std::string place = hostAndPort(address, port_);
  auto options = std::to_array<const char*>({"listening_ports", place.c_str(), "num_threads", "12",
                                             "request_timeout_ms", "10000", "decode_url", "no",
                                             "tcp_nodelay", "1", nullptr});
  context_.reset(mg_start(&callbacks, this, options.data()));
  if (!context_) {
    throw std::runtime_error("cannot serve HTTP on " + address);
  }
}

int TokenGate::answer(mg_connection* connection) const {
  if (showsSecret(mg_get_request_info(connection)->query_string, '&', "token=", token_)) {
    return forward(connection, concat("Set-Cookie: ", cookieName_, cookie_,
                                      "; Path=/; HttpOnly; SameSite=Lax\r\n"));
  }
  const char* authorization = mg_get_header(connection, "Authorization");
  if (showsSecret(mg_get_header(connection, "Cookie"), ';', cookieName_, cookie_) ||
      showsSecret(authorization, ',', "token ", token_) ||
      showsSecret(authorization, ',', "Bearer ", token_)) {
    return forward(connection, "");
  }
  return refuseRequest(connection, 403,
                       "This needs the job's token. `rota endpoint list JOB` has a link with it.");
}

int TokenGate::forward(mg_connection* connection, const std::string& extraHeader) const {
  const mg_request_info& request = *mg_get_request_info(connection);
  std::array<char, 16384> buffer{};
  std::string body;
  for (int count = 0; (count = mg_read(connection, buffer.data(), buffer.size())) > 0;) {
    if (body.append(buffer.data(), count).size() > kLargestBody) {
      return refuseRequest(connection, 413, "The request is too large.");
    }
  }
  std::string head = concat(request.request_method, " ", backendPath_, request.request_uri);
  if (request.query_string != nullptr) {
    head += concat("?", request.query_string);
  }
  head += concat(" HTTP/1.1\r\nConnection: close\r\nContent-Length: ", body.size(), "\r\n");
  for (int at = 0; at < request.num_headers; ++at) {
    if (const mg_header& header = request.http_headers[at]; isPassedOn(header.name)) {
      head += concat(header.name, ": ", header.value, "\r\n");
    }
  }
  const Fd backend = connectTo(kBackendAddress, backendPort_);
  if (!backend || !writeAll(backend, concat(head, "\r\n", body))) {
    return refuseRequest(connection, 502, "The program behind this login does not answer.");
  }

  std::string_view pending = extraHeader;  // It follows the status line.
  for (ssize_t count = 0; (count = read(backend.get(), buffer.data(), buffer.size())) > 0;) {
    std::string piece(buffer.data(), count);
    if (const std::size_t end = piece.find('\n'); end != std::string::npos) {
      piece.insert(end + 1, std::exchange(pending, {}));
    }
    if (mg_write(connection, piece.data(), piece.size()) <= 0) {
      break;
    }
  }
  return 200;
}

}  // namespace rota::local
