#include "plugins/kubernetes/lease/lease.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <nlohmann/json.hpp>

#include "core/wording.h"
#include "plugins/formats/timestamps.h"
#include "plugins/local/common/posix.h"
#include "plugins/this_machine.h"
#include "rpc/random_name.h"
#include "rpc/server/event_loop.h"
#include "rpc/server/timer.h"

namespace rota::kube {
namespace {

constexpr Timer::Duration kBetweenLeaseLooks{500};
constexpr Timer::Duration kLeaseReleasePatience{2000};

/// Unlike the loop's clock, it goes on while the machine is suspended.
Micros sinceBoot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * kSecond + now.tv_nsec / 1000;
}

Timer::Duration leaseDelay(Micros micros) {
  return Timer::Duration(std::max<Micros>(micros, 0) / 1000);
}

std::string leaseTimeNow() { return formatRfc3339(wallMicros()); }

std::string newHolderName() { return concat(hostName(), "_", randomName()); }

/// Has the kernel kill this process at an instant, even if it is stopped or stuck then.
class KillSwitch {
 public:
  KillSwitch() {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGKILL;
    if (timer_create(CLOCK_BOOTTIME, &event, &timer_) != 0) {
      local::throwErrno("make a timer");
    }
  }
  KillSwitch(const KillSwitch&) = delete;
  KillSwitch& operator=(const KillSwitch&) = delete;
  ~KillSwitch() { timer_delete(timer_); }

  void setFor(Micros instant) {
    const itimerspec setting{{}, {instant / kSecond, instant % kSecond * 1000}};
    timer_settime(timer_, TIMER_ABSTIME, &setting, nullptr);
  }

 private:
  timer_t timer_{};
};

}  // namespace

class Lease::Holder {
 public:
  explicit Holder(Options options)
      : options_(std::move(options)),
        api_(Api::create(loop_, readConnection(options_.connection))),
        collection_(
            concat("/apis/coordination.k8s.io/v1/namespaces/", escaped(api_->space()), "/leases")),
        path_(concat(collection_, "/", escaped(options_.name))) {}

  void take() {
    look();
    loop_.run();
    if (!held_) {
      throw std::runtime_error(concat("cannot take the Lease ", options_.name, ": ", problem_));
    }
    spdlog::info("holding the Lease {} as {}", options_.name, self_);
  }

  void holdUntilReleased() { loop_.run(); }

  /// On any thread.
  void release() {
    loop_.post([this] {
      held_ = false;
      next_.stop();
      killSwitch_.setFor(0);
      deadline_.after(kLeaseReleasePatience);
      call_ = setIfOurs("holderIdentity", "", [this](const Response&) { loop_.stop(); });
    });
  }

 private:
  void look() {
    // Also gives up a call whose connection has died.
    next_.after(leaseDelay(options_.duration));
    call_ = api_->send({.path = path_}, [this](const Response& response) {
      if (response.code == 404) {
        consider({{"metadata", {{"name", options_.name}}}});
      } else if (Json lease = Json::parse(response.body, nullptr, false);
                 response.ok() && lease.is_object()) {
        consider(std::move(lease));
      } else {
        lookAgainAfter(response);
      }
    });
  }

  void consider(Json lease) {
    const std::string version = lease["metadata"].value("resourceVersion", "");
    Json& spec = lease["spec"];
    spec = spec.is_object() ? spec : Json::object();
    // The holder of a Lease that was deleted has its time too.
    if (!version.empty() && version != std::exchange(seenVersion_, version)) {
      const std::string holder = spec.value("holderIdentity", "");
      const bool isFree = holder.empty() || holder == self_;
      freeAt_ =
          sinceBoot() + (isFree ? 0 : spec.value("leaseDurationSeconds", Micros{0}) * kSecond);
      if (!isFree) {
        tell(concat(holder, " holds it"));
      }
    }
    if (sinceBoot() < freeAt_) {
      next_.after(kBetweenLeaseLooks);
      return;
    }
    spec.update({{"holderIdentity", self_},
                 {"leaseDurationSeconds", (options_.duration + kSecond - 1) / kSecond},
                 {"acquireTime", leaseTimeNow()},
                 {"renewTime", leaseTimeNow()},
                 {"leaseTransitions", spec.value("leaseTransitions", -1) + 1}});
    // The resourceVersion in it lets only one of several rivals succeed.
    call_ = api_->send(
        {version.empty() ? "POST" : "PUT", version.empty() ? collection_ : path_, lease.dump()},
        [this, sent = sinceBoot()](const Response& response) {
          if (response.ok() && sinceBoot() < sent + options_.duration / 3) {
            held_ = true;
            extendFrom(sent);
            next_.every(leaseDelay(options_.duration / 6));
            loop_.stop();
          } else {
            lookAgainAfter(response);
          }
        });
  }

  void lookAgainAfter(const Response& response) {
    if (response.code == 400 || response.code == 403 || response.code == 404 ||
        response.code == 422) {
      problem_ = response.message;
      loop_.stop();
      return;
    }
    if (!response.ok()) {
      tell(response.message);
    }
    next_.after(kBetweenLeaseLooks);
  }

  void tell(const std::string& problem) {
    if (std::exchange(problem_, problem) != problem) {
      spdlog::info("waiting for the Lease {}: {}", options_.name, problem);
    }
  }

  /// Earlier calls stay open, so that a server that is only slow still renews it.
  void renew() {
    renewals_.at(nextRenewal_++ % renewals_.size()) = setIfOurs(
        "renewTime", leaseTimeNow(), [this, sent = sinceBoot()](const Response& response) {
          if (!held_) {
            return;
          }
          problem_ = response.message;
          if (response.ok()) {
            extendFrom(sent);
          } else if (response.code == 404 || response.code == 422) {
            options_.lost(concat("the Lease ", options_.name, " was deleted, or taken by another"));
          }
        });
  }

  /// A rival counts the duration from when it saw the write, which is after `sent`.
  void extendFrom(Micros sent) {
    renewedAt_ = std::max(renewedAt_, sent);
    problem_.clear();
    deadline_.after(leaseDelay(renewedAt_ + options_.duration * 4 / 6 - sinceBoot()));
    killSwitch_.setFor(renewedAt_ + options_.duration * 5 / 6);
  }

  void passDeadline() {
    if (held_) {
      options_.lost(concat("the Lease ", options_.name, " could not be renewed: ",
                           problem_.empty() ? "the API server does not answer" : problem_));
    }
    loop_.stop();
  }

  Subscription setIfOurs(const std::string& field, const std::string& value,
                         std::function<void(const Response&)> done) {
    const Json patch{{{"op", "test"}, {"path", "/spec/holderIdentity"}, {"value", self_}},
                     {{"op", "add"}, {"path", "/spec/" + field}, {"value", value}}};
    return api_->send({"PATCH", path_, patch.dump(), "application/json-patch+json"},
                      std::move(done));
  }

  Options options_;
  EventLoop loop_;
  std::unique_ptr<Api> api_;
  std::string collection_;
  std::string path_;
  std::string self_ = newHolderName();
  KillSwitch killSwitch_;
  Timer next_{loop_.uv(), [this] { held_ ? renew() : look(); }};
  Timer deadline_{loop_.uv(), [this] { passDeadline(); }};
  Subscription call_;
  std::array<Subscription, 4> renewals_;
  std::size_t nextRenewal_ = 0;
  std::string problem_;
  std::string seenVersion_;
  Micros freeAt_ = 0;
  Micros renewedAt_ = 0;
  bool held_ = false;
};

Lease::Lease(Options options) {
  std::future<Holder*> taken = taken_.get_future();
  thread_ = std::jthread([this, options = std::move(options)] {
    try {
      Holder holder(options);
      holder.take();
      taken_.set_value(&holder);
      holder.holdUntilReleased();
    } catch (const std::exception&) {
      taken_.set_exception(std::current_exception());
    }
  });
  holder_ = taken.get();
}

Lease::~Lease() { holder_->release(); }

}  // namespace rota::kube
