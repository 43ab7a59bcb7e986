#include "plugins/local/endpoints/token_gate.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <thread>

#include "core/wording.h"
#include "plugins/local/shim/waiting.h"

namespace rota::local {
namespace {

// What a stranger can take up.
constexpr long kMostConnections = 128;
constexpr std::size_t kLongestHead = std::size_t{64} << 10;
constexpr Micros kHeadPatience = 10 * kSecond;

constexpr Micros kIdlePatience = 600 * kSecond;
constexpr std::string_view kEndOfHead = "\r\n\r\n";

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

/// Whether a part of `list` is `label` and then the secret.
bool showsSecret(std::string_view list, char separator, std::string_view label,
                 std::string_view secret) {
  return std::ranges::any_of(split(list, separator), [&](std::string_view part) {
    part.remove_prefix(std::min(part.find_first_not_of(' '), part.size()));
    return part.starts_with(label) && isSecret(part.substr(label.size()), secret);
  });
}

/// The value, if the line is that header. `name` ends in its colon.
std::optional<std::string_view> headerIn(std::string_view line, std::string_view name) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  if (!std::ranges::equal(line.substr(0, name.size()), name, {}, lower, lower)) {
    return std::nullopt;
  }
  return line.substr(name.size());
}

/// Empty at the stream's end.
std::string readPiece(const Fd& stream) {
  std::string piece(std::size_t{16} << 10, '\0');
  piece.resize(std::max<ssize_t>(read(stream.get(), piece.data(), piece.size()), 0));
  return piece;
}

/// A request's head and perhaps more, or nothing if the client does not send one.
std::string readHead(const Fd& client) {
  const Instant deadline = instantIn(kHeadPatience);
  std::string bytes;
  while (bytes.find(kEndOfHead) == std::string::npos) {
    pollfd source{client.get(), POLLIN, 0};
    pollUntil({&source, 1}, deadline);
    const std::string piece = source.revents != 0 ? readPiece(client) : "";
    if (piece.empty() || bytes.append(piece).size() > kLongestHead) {
      return "";
    }
  }
  return bytes;
}

void refuseRequest(const Fd& client, std::string_view status, std::string_view why) {
  writeAll(client, concat("HTTP/1.1 ", status, "\r\nConnection: close\r\nContent-Type: text/plain",
                          "\r\nContent-Length: ", why.size(), kEndOfHead, why));
}

/// Until the backend has answered. `extraHeader` follows the status line.
void relayExchange(const Fd& client, const Fd& backend, std::string extraHeader) {
  std::array<pollfd, 2> sources{{{client.get(), POLLIN, 0}, {backend.get(), POLLIN, 0}}};
  while (true) {
    pollUntil(sources, instantIn(kIdlePatience));
    if (sources[0].revents != 0) {
      const std::string piece = readPiece(client);
      if (piece.empty() || !writeAll(backend, piece)) {
        sources[0].fd = -1;
      }
      continue;
    }
    std::string piece = sources[1].revents != 0 ? readPiece(backend) : "";
    if (const std::size_t end = piece.find('\n'); end != std::string::npos) {
      piece.insert(end + 1, std::exchange(extraHeader, {}));
    }
    if (piece.empty() || !writeAll(client, piece)) {
      return;
    }
  }
}

}  // namespace

struct TokenGate::Rules {
  void serve(const Fd& client) const;

  std::string token;
  std::uint16_t backendPort;
  std::string cookieName;
  // A browser sends a cookie to every port of the host, so this one opens nothing else.
  std::string cookie = drawSecret();
  std::string backendPath = "/" + drawSecret();
};

void TokenGate::Rules::serve(const Fd& client) const {
  const std::string bytes = readHead(client);
  const std::size_t headSize = bytes.find(kEndOfHead);
  const auto lines = split(std::string_view(bytes).substr(0, headSize), '\n');
  const auto words = split(lines.empty() ? "" : lines[0].substr(0, lines[0].find('\r')), ' ');
  if (words.size() != 3 || !words[1].starts_with('/')) {
    refuseRequest(client, "400 Bad Request", "That is no HTTP request.\n");
    return;
  }
  const std::size_t mark = words[1].find('?');
  const bool inQuery =
      mark != std::string::npos && showsSecret(words[1].substr(mark + 1), '&', "token=", token);
  bool allowed = inQuery;
  std::string request =
      concat(words[0], " ", backendPath, words[1], " ", words[2], "\r\nConnection: close");
  for (std::string_view line : std::span(lines).subspan(1)) {
    line = line.substr(0, line.find('\r'));
    if (const auto given = headerIn(line, "Authorization:")) {
      allowed = allowed || showsSecret(*given, ',', "token ", token) ||
                showsSecret(*given, ',', "Bearer ", token);
    } else if (const auto cookies = headerIn(line, "Cookie:")) {
      allowed = allowed || showsSecret(*cookies, ';', cookieName, cookie);
    } else if (!headerIn(line, "Connection:")) {
      request += concat("\r\n", line);
    }
  }
  if (!allowed) {
    refuseRequest(client, "403 Forbidden",
                  "This needs the job's token. `rota endpoint list JOB` has a link with it.\n");
    return;
  }
  // Anyone can take the port while the backend starts, or once it has ended.
  const auto isOurs = [this] { return isOwnListener(kBackendAddress, backendPort); };
  const Fd backend = isOurs() ? connectTo(kBackendAddress, backendPort) : Fd();
  if (!backend || !isOurs() || !writeAll(backend, request + bytes.substr(headSize))) {
    refuseRequest(client, "502 Bad Gateway", "The program behind this login does not answer.\n");
    return;
  }
  relayExchange(
      client, backend,
      inQuery ? concat("Set-Cookie: ", cookieName, cookie, "; Path=/; HttpOnly; SameSite=Lax\r\n")
              : "");
}

TokenGate::TokenGate(Fd listener, std::string token, std::uint16_t backendPort)
    : listener_(std::move(listener)),
      rules_(std::make_shared<Rules>(
          Rules{std::move(token), backendPort, concat("rota-", portOf(listener_), "=")})) {}

const std::string& TokenGate::backendPath() const { return rules_->backendPath; }

void TokenGate::acceptAll() {
  while (Fd client = acceptFrom(listener_)) {
    // Each thread holds the rules.
    if (rules_.use_count() <= kMostConnections) {
      const timeval patience{.tv_sec = kIdlePatience / kSecond, .tv_usec = 0};
      setsockopt(client.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
      std::thread([rules = rules_, client = std::move(client)] { rules->serve(client); }).detach();
    }
  }
}

}  // namespace rota::local
