#pragma once

#include "rpc/server/http.h"
#include "rpc/server/server.h"

namespace rota::dashboard {

inline constexpr const char* kJsonType = "application/json";

/// A POST to /api/METHOD that has passed the guards.
struct ApiCall {
  Principal principal;
  std::string method;
  std::optional<Position> at;
  std::string body;
  Respond respond;
};

inline HttpResponse notLoggedIn() {
  return {
      .status = 401,
      .body = "You are not logged in. Run `rota dashboard`, and open the link that it prints.\n"};
}

inline HttpResponse badRequest(const std::string& cause) {
  return {.status = 400, .body = cause + "\n"};
}

inline HttpResponse tooManyCalls() {
  return {.status = 429, .body = "Too many calls are waiting. Try again.\n"};
}

}  // namespace rota::dashboard
