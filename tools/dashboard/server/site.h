#pragma once

#include "rpc/tcp_socket.h"
#include "tools/dashboard/server/api_call.h"
#include "tools/dashboard/server/logins.h"

namespace rota::dashboard {

/// The dashboard's routes, and the guards before them. Any thread may call.
class Site {
 public:
  struct Options {
    /// As it stands in links.
    Address address;
    bool tls = false;

    /// With TLS: the fingerprint, for users to compare.
    std::string certificate{};
    std::filesystem::path loginFile{};
  };

  /// `answer` must not wait.
  Site(Options options, std::function<void(ApiCall)> answer);

  std::string url() const;
  LoginReply link(const Principal& principal, Micros lifetime = kLinkLifetime);
  void serve(const HttpRequest& request, const Respond& respond);

 private:
  bool answersTo(const std::string& hostHeader) const;
  bool isFromOwnPage(const HttpRequest& request) const;
  HttpResponse logIn(const std::string& token);
  HttpResponse page(const HttpRequest& request) const;
  void call(const HttpRequest& request, const Respond& respond);
  std::string cookieHeader(const std::string& value, Micros lifetime) const;

  Options options_;
  std::string scheme_;
  std::string cookieName_;
  std::function<void(ApiCall)> answer_;
  Logins logins_;
};

}  // namespace rota::dashboard
