#include "plugins/local/endpoints/kept_endpoints.h"

#include <unistd.h>

#include <algorithm>

namespace rota::local {
namespace {

constexpr Micros kFirstRetry = kSecond / 2;
constexpr Micros kSlowestRetry = 30 * kSecond;

std::unique_ptr<Opening> openEndpoint(const OpeningRequest& request) {
  switch (request.spec.kind) {
    case EndpointKind::ssh:
      return openSsh(request);
    case EndpointKind::jupyter:
      return openJupyter(request);
    case EndpointKind::tensorboard:
      return openTensorBoard(request);
    case EndpointKind::port:
      return openNamedPort(request);
  }
  throw std::runtime_error("this node's Rota is too old for this kind of endpoint");
}

}  // namespace

/// One endpoint, through all its failures.
class KeptEndpoints::One {
 public:
  EndpointReport advance(const OpeningRequest& request) {
    EndpointReport report;
    try {
      if (!opening_ && isDue(retryAt_)) {
        opening_ = openEndpoint(request);
      }
      report = opening_ ? opening_->advance() : report;
    } catch (const std::exception& error) {
      opening_.reset();
      problem_ = error.what();
      retryAt_ = instantIn(pause_);
      pause_ = std::min(pause_ * 2, kSlowestRetry);
    }
    // A problem stands while the next try is under way, since each change is an event.
    if (report.accepting) {
      problem_.clear();
      pause_ = kFirstRetry;
    } else if (report.problem.empty()) {
      report = {.problem = problem_};
    }
    report.name = request.spec.name;
    return report;
  }

  int source() const { return opening_ ? opening_->source() : -1; }
  Instant due() const { return opening_ ? opening_->due() : retryAt_; }

 private:
  std::unique_ptr<Opening> opening_;
  std::string problem_;
  Instant retryAt_;
  Micros pause_ = kFirstRetry;
};

KeptEndpoints::KeptEndpoints(Surroundings surroundings) : surroundings_(std::move(surroundings)) {}

KeptEndpoints::~KeptEndpoints() = default;

void KeptEndpoints::serve(PodAccess access) {
  access_ = std::move(access);
  std::erase_if(endpoints_, [this](const auto& entry) {
    return std::ranges::count(access_.endpoints, entry.first, &EndpointSpec::name) == 0;
  });
}

std::vector<EndpointReport> KeptEndpoints::advance() {
  std::vector<EndpointReport> reports;
  for (const EndpointSpec& spec : access_.endpoints) {
    std::unique_ptr<One>& endpoint = endpoints_[spec.name];
    if (!endpoint) {
      endpoint = std::make_unique<One>();
    }
    reports.push_back(endpoint->advance({surroundings_, access_, spec}));
  }
  return reports;
}

void KeptEndpoints::await(std::vector<pollfd>& sources) const {
  Instant due = kNever;
  sources.push_back({children_.get(), POLLIN, 0});
  for (const auto& [name, endpoint] : endpoints_) {
    sources.push_back({endpoint->source(), POLLIN, 0});
    due = std::min(due, endpoint->due());
  }
  pollUntil(sources, due);
  signalfd_siginfo ended{};
  std::ignore = read(children_.get(), &ended, sizeof ended);
}

}  // namespace rota::local
