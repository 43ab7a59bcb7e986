// How long reads take, alone and beside other clients.

#include <capnp/rpc-twoparty.h>
#include <kj/async-io.h>

#include <deque>
#include <future>

#include "rpc/buffered_stream.h"
#include "rpc/schema/api.codec.h"
#include "rpc/unix_socket.h"
#include "test/bench/scale/measures.h"

namespace rota::bench {
namespace {

using Steady = std::chrono::steady_clock;

constexpr std::size_t kCallsOfFlood = 1024;

/// Keeps `why` calls in flight, which Client cannot. Returns how many were answered.
std::size_t floodWithReads(const std::filesystem::path& home, JobId job, Steady::time_point end) {
  kj::AsyncIoContext io = kj::setupAsyncIo();
  auto socket = io.lowLevelProvider->wrapSocketFd(connectToHome(home));
  BufferedStream stream(*socket);
  capnp::TwoPartyClient rpc(stream);
  auto user = rpc.bootstrap().castAs<wire::Gateway>().userRequest().send().getUser();
  std::deque<capnp::RemotePromise<wire::User::WhyResults>> replies;
  std::size_t answered = 0;
  for (bool more = true; more || !replies.empty(); more = Steady::now() < end) {
    if (more && replies.size() < kCallsOfFlood) {
      auto call = user.whyRequest();
      call.initRequest().setJob(job);
      replies.push_back(call.send());
    } else {
      ensure(replies.front().wait(io.waitScope).getReply().getExplanation().getId() == job,
             "the flood's call was not answered");
      replies.pop_front();
      ++answered;
    }
  }
  return answered;
}

Rows probeBesideFlood(Site& site, const std::string& what,
                      const std::function<std::size_t(Steady::time_point end)>& flood) {
  std::size_t answered = 0;
  double elapsed = 0;
  const Latencies latencies = site.probeDuring([&] {
    elapsed = millisecondsOf([&] {
      answered = std::async(std::launch::async, flood, Steady::now() + site.size().span / 2).get();
    });
  });
  return rowsOf("beside a flood of " + what, latencies) +
         Rows{{"  the flood's calls/s", "", static_cast<double>(answered) / elapsed * 1000}};
}

}  // namespace

Rows measureQuiet(Site& site) {
  const auto rest = [&site] { std::this_thread::sleep_for(site.size().span / 2); };
  ListReply page{.next = 0};
  while (page.jobs.empty()) {
    page = site.client().list({.after = page.next.value(), .limit = 1, .state = "queued"});
  }
  const Subject first{"queued", [&page] { return page.jobs.front().id; }};
  return rowsOf("when quiet", site.probeDuring(rest)) +
         Rows{{"  why of the oldest waiting job", "under 10",
               probeDuring(site.daemon(), {first}, rest).why}};
}

Rows measureListing(Site& site) {
  std::size_t listed = 0;
  double elapsed = 0;
  const Latencies latencies = site.probeDuring([&] {
    elapsed = millisecondsOf([&] {
      for (ListReply page{.next = 0}; page.next; listed += page.jobs.size()) {
        page = site.client().list({.after = *page.next});
      }
    });
  });
  ensure(listed == site.countJobs("queued") + site.countJobs("running"), "the list missed jobs");
  return rowsOf("while every job is listed", latencies) +
         Rows{{"  jobs listed/s", "", static_cast<double>(listed) / elapsed * 1000}};
}

Rows measureReadFlood(Site& site) {
  const JobId job = site.client().browse({.limit = 1, .state = "queued"}).jobs.at(0).summary.id;
  return probeBesideFlood(site, "reads",
                          std::bind_front(floodWithReads, site.daemon().home(), job));
}

Rows measureSubmissionFlood(Site& site) {
  return probeBesideFlood(site, "submissions", [&site](Steady::time_point end) {
    std::size_t sent = 0;
    const auto next = [&]() -> std::optional<SubmitRequest> {
      if (Steady::now() >= end) {
        return std::nullopt;
      }
      SubmitRequest request = Site::emptyRequest();
      request.jobs = {{Site::jobNumbered(sent++)}};
      return request;
    };
    site.daemon().connect().submitAll(next, idOf, kCallsOfFlood);
    return sent;
  });
}

}  // namespace rota::bench
