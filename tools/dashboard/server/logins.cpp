#include "tools/dashboard/server/logins.h"

#include <kj/encoding.h>
#include <openssl/sha.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "plugins/formats/json.h"
#include "plugins/local/common/posix.h"
#include "rpc/random_name.h"

namespace rota::dashboard {
namespace {

constexpr std::ptrdiff_t kMostForOneUser = 32;

std::string hashOf(const std::string& secret) {
  std::array<kj::byte, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const kj::byte*>(secret.data()), secret.size(), hash.data());
  return kj::encodeHex(kj::arrayPtr(hash.data(), hash.size())).cStr();
}

/// A user who has too many loses their own oldest.
void addWithinLimit(std::vector<Login>& logins, Login added) {
  if (std::ranges::count(logins, added.user, &Login::user) >= kMostForOneUser) {
    logins.erase(std::ranges::find(logins, added.user, &Login::user));
  }
  logins.push_back(std::move(added));
}

}  // namespace

Logins::Logins(std::filesystem::path file, std::uint16_t port)
    : file_(std::move(file)), port_(port) {
  try {
    if (const auto text = file_.empty() ? std::nullopt : local::readFile(file_)) {
      auto kept = fromJson<LoginFile>(*text);
      if (kept.port == port_) {
        logins_ = std::move(kept.logins);
      } else {
        save();
      }
    }
  } catch (const std::invalid_argument& error) {
    spdlog::warn("everyone must log in to the dashboard again: {}: {}", file_.string(),
                 error.what());
  }
}

std::string Logins::issue(const Principal& principal, Micros expiresAt) {
  const std::lock_guard lock(mutex_);
  std::string token = randomName();
  addWithinLimit(links_, {hashOf(token), "", principal.caller.user, principal.caller.admin,
                          principal.serial, expiresAt});
  return token;
}

std::optional<Logins::Secrets> Logins::redeem(const std::string& token, Micros now) {
  const std::lock_guard lock(mutex_);
  const auto hasExpired = [now](const Login& login) { return login.expiresAt <= now; };
  std::erase_if(links_, hasExpired);
  const auto link = std::ranges::find(links_, hashOf(token), &Login::cookieHash);
  if (link == links_.end()) {
    return std::nullopt;
  }
  Secrets secrets{randomName(), randomName()};
  std::erase_if(logins_, hasExpired);
  addWithinLimit(logins_, {hashOf(secrets.cookie), hashOf(secrets.key), link->user, link->admin,
                           link->serial, now + kLoginLifetime});
  links_.erase(link);
  save();
  return secrets;
}

const Login* Logins::find(const std::string& cookie, Micros now) const {
  const auto login = std::ranges::find(logins_, hashOf(cookie), &Login::cookieHash);
  return login == logins_.end() || login->expiresAt <= now ? nullptr : &*login;
}

bool Logins::knows(const std::string& cookie, Micros now) const {
  const std::lock_guard lock(mutex_);
  return find(cookie, now) != nullptr;
}

std::optional<Principal> Logins::principalOf(const Secrets& secrets, Micros now) const {
  const std::lock_guard lock(mutex_);
  const Login* login = find(secrets.cookie, now);
  if (login == nullptr || login->keyHash != hashOf(secrets.key)) {
    return std::nullopt;
  }
  return Principal{{login->user, login->admin}, login->serial};
}

void Logins::end(const std::string& cookie) {
  const std::lock_guard lock(mutex_);
  std::erase_if(logins_,
                [hash = hashOf(cookie)](const Login& login) { return login.cookieHash == hash; });
  save();
}

void Logins::save() const {
  if (!file_.empty() && !local::publishFile(file_, toJson(LoginFile{logins_, port_}), geteuid())) {
    spdlog::warn("cannot write {}: {}", file_.string(), local::describeErrno(errno));
  }
}

}  // namespace rota::dashboard
