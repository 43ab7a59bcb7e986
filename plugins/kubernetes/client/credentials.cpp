#include "plugins/kubernetes/client/credentials.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "plugins/kubernetes/client/exec_plugin.h"
#include "rpc/server/event_loop.h"

namespace rota::kube {
namespace {

/// The kubelet replaces a token with at least two minutes of its life left.
constexpr std::chrono::seconds kRereadInterval{60};

/// So that a credential does not expire on its way.
constexpr std::chrono::seconds kExpiryMargin{10};

/// A plugin that fails, or whose credentials are short-lived, is not run for each call of a burst.
constexpr std::chrono::seconds kPluginRest{1};

constexpr int kMostWaits = 10;
constexpr std::chrono::seconds kShortestWait{1};
constexpr std::chrono::seconds kLongestWait{60};

}  // namespace

Credentials::Credentials(EventLoop& loop, std::shared_ptr<Connection> connection)
    : loop_(loop), connection_(std::move(connection)) {}

void Credentials::get(const std::shared_ptr<Ready>& ready) {
  if (std::chrono::system_clock::now() >= goodUntil_ && !plugin_) {
    readFiles();
    if (connection_->plugin) {
      askPlugin();
    }
  }
  if (plugin_) {
    waiting_.push_back(ready);
  } else {
    (*ready)(SharedLogin(login_));
  }
}

bool Credentials::refused(const SharedLogin& used) {
  if (used == login_) {
    goodUntil_ = {};
  }
  return connection_->plugin || !connection_->token.file.empty() ||
         !connection_->certificate.file.empty();
}

void Credentials::readFiles() {
  Connection& from = *connection_;
  for (Material* material : {&from.authority, &from.certificate, &from.key, &from.token}) {
    try {
      // A file that is being written may be empty.
      const std::string text = material->file.empty() ? "" : readMaterialFile(material->file);
      if (!text.empty()) {
        material->text = material == &from.token ? tokenIn(text) : text;
      }
    } catch (const std::runtime_error& error) {
      spdlog::warn("keeping what {} held: {}", material->file.string(), error.what());
    }
  }
  login_ = std::make_shared<Login>(
      Login{from.authority.text, from.certificate.text, from.key.text, from.token.text});
  goodUntil_ = std::chrono::system_clock::now() + kRereadInterval;
}

void Credentials::askPlugin() {
  plugin_ = runExecPlugin(loop_, *connection_, [this](PluginAnswer answer) {
    const auto self = shared_from_this();
    const auto soonest = std::chrono::system_clock::now() + kPluginRest;
    const auto never = std::chrono::system_clock::time_point::max();
    goodUntil_ = answer.problem.empty()
                     ? std::max(soonest, answer.expiry.value_or(never) - kExpiryMargin)
                     : soonest;
    const SharedLogin login = login_ = std::make_shared<Login>(
        Login{connection_->authority.text, std::move(answer.certificate), std::move(answer.key),
              std::move(answer.token), std::move(answer.problem)});
    plugin_.reset();
    for (const std::weak_ptr<Ready>& waiter : std::exchange(waiting_, {})) {
      if (const auto ready = waiter.lock()) {
        (*ready)(login);
      }
    }
  });
}

Tries::Tries(std::shared_ptr<Credentials> credentials, std::function<void(const Login&)> attempt)
    : credentials_(std::move(credentials)),
      ready_(std::make_shared<Credentials::Ready>(
          [this, attempt = std::move(attempt)](const SharedLogin& login) {
            used_ = login;
            attempt(*login);
          })),
      timer_(credentials_->loop().uv(), [this] { credentials_->get(std::shared_ptr(ready_)); }) {}

void Tries::begin() { timer_.start({}); }

bool Tries::again(long code, std::optional<std::chrono::seconds> retryAfter) {
  if (code == 401 && credentials_->refused(used_) && !std::exchange(wasRefused_, true)) {
    begin();
    return true;
  }
  if ((code == 429 || (code / 100 == 5 && retryAfter)) && ++waits_ <= kMostWaits) {
    timer_.start(std::clamp(retryAfter.value_or(kShortestWait), kShortestWait, kLongestWait));
    return true;
  }
  return false;
}

}  // namespace rota::kube
