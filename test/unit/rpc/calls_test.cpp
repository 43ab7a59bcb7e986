#include <gtest/gtest.h>
#include <pwd.h>
#include <unistd.h>

#include <future>
#include <numeric>

#include "test/unit/rpc/served_home.h"

namespace rota {
namespace {

using namespace std::chrono_literals;

std::vector<JobId> idsFrom(JobId first, std::size_t count) {
  std::vector<JobId> ids(count);
  std::iota(ids.begin(), ids.end(), first);
  return ids;
}

class RpcCalls : public testing::Test {
 protected:
  Client connect() { return Client({.home = home_.path()}); }

  /// Makes the call through a client of its own, on another thread.
  template <typename Call>
  auto elsewhere(Call call) {
    return std::async(std::launch::async, [this, call] {
      Client other = connect();
      return call(other);
    });
  }

  std::vector<JobId> listAll(ListRequest request, std::size_t& pages) {
    std::vector<JobId> ids;
    for (pages = 1;; ++pages) {
      const ListReply page = client_.list(request);
      EXPECT_LE(page.jobs.size(), std::min(request.limit, 1000U));
      for (const JobSummary& job : page.jobs) {
        ids.push_back(job.id);
      }
      if (!page.next) {
        return ids;
      }
      request.after = *page.next;
    }
  }

  std::string stateOf(JobId id) { return client_.show({id}).job.summary.state; }

  ServedHome home_;
  Client client_ = connect();
};

TEST_F(RpcCalls, TheCallerIsThePeersAccount) {
  const passwd* account = getpwuid(geteuid());
  const std::string name = account != nullptr ? account->pw_name : std::to_string(geteuid());
  client_.submit(jobs(1));
  EXPECT_EQ(client_.status().user, name);
  EXPECT_EQ(client_.show({1}).job.summary.owner, name);
}

TEST_F(RpcCalls, EachJobOfABatchIsAcceptedOrRefusedAlone) {
  SubmitRequest request = jobs(3);
  request.jobs[1].spec.queue = "nowhere";
  const auto results = client_.submit(request).results;
  ASSERT_EQ(results.size(), 3U);
  EXPECT_EQ(results[0], JobResult{1});
  EXPECT_EQ(results[1].refusal.value().kind, RefusalKind::notFound);
  EXPECT_EQ(results[2], JobResult{2});
}

TEST_F(RpcCalls, NoReplyLeavesBeforeItsSync) {
  const Position before = client_.status().position;
  home_.holdSyncs(true);
  auto submitted = elsewhere([](Client& other) { return other.submit(jobs(1)); });
  while (home_.position() == before) {
    ASSERT_EQ(submitted.wait_for(1ms), std::future_status::timeout);
  }
  auto shown = elsewhere([](Client& other) { return other.show({1}); });
  auto watched = elsewhere([=](Client& other) { return other.watch({before, {}, true}); });

  // A read that is answered at once would have come back long before this one gives up.
  EXPECT_FALSE(client_.wait({1, "queued"}, 0ms));
  EXPECT_EQ(submitted.wait_for(0s), std::future_status::timeout);
  EXPECT_EQ(shown.wait_for(0s), std::future_status::timeout);
  EXPECT_EQ(watched.wait_for(0s), std::future_status::timeout);

  home_.holdSyncs(false);
  EXPECT_EQ(submitted.get().results.at(0).id, 1U);
  EXPECT_EQ(shown.get().job.summary.state, "queued");
  EXPECT_EQ(watched.get().events.at(0).job, 1U);
}

TEST_F(RpcCalls, SubmissionsInFlightAcrossRestartsAreNeitherLostNorDoubled) {
  constexpr std::size_t kCount = 300;
  std::size_t sent = 0;
  std::vector<JobId> ids;
  client_.submitAll(
      [&]() -> std::optional<SubmitRequest> {
        if (sent % 100 == 99) {
          home_.restart();
        }
        return sent++ < kCount ? std::optional(jobs(1)) : std::nullopt;
      },
      [&](const SubmitReply& reply) { ids.push_back(reply.results.at(0).id); });
  EXPECT_EQ(ids, idsFrom(1, kCount));
  EXPECT_EQ(client_.list({}).jobs.size(), kCount);
}

TEST_F(RpcCalls, ListsComeInPages) {
  client_.submit(jobs(2100));
  client_.control({JobAction::kill, idsFrom(1, 50)});
  std::size_t pages = 0;
  EXPECT_EQ(listAll({.limit = 1'000'000}, pages), idsFrom(51, 2050));
  EXPECT_EQ(pages, 3U);
  EXPECT_EQ(listAll({.limit = 700, .all = true}, pages), idsFrom(1, 2100));
  EXPECT_EQ(pages, 3U);
  EXPECT_EQ(listAll({.limit = 20, .state = "killed"}, pages), idsFrom(1, 50));
  EXPECT_EQ(listAll({.owner = "someone else"}, pages), idsFrom(1, 0));
  EXPECT_THROW(client_.list({.state = "asleep"}), Refused);
}

TEST_F(RpcCalls, AWatchResumesFromItsPositionAcrossRestarts) {
  client_.submit(jobs(1500));
  WatchReply page = client_.watch({});
  ASSERT_LT(page.position, client_.status().position);
  home_.restart();
  client_.submit(jobs(1));

  Position seen = 0;
  for (; !page.events.empty(); page = client_.watch({page.position})) {
    for (const Event& event : page.events) {
      ASSERT_EQ(event.position, ++seen);
    }
  }
  EXPECT_EQ(seen, client_.status().position);
  EXPECT_THROW(client_.watch({seen + 1}), Refused);
}

TEST_F(RpcCalls, AWatchOfOneJobWaitsForThatJob) {
  client_.submit(jobs(2));
  const Position now = client_.status().position;
  auto watched = elsewhere([=](Client& other) { return other.watch({now, 2, true}); });
  client_.control({JobAction::setPriority, {1}, 101});
  client_.control({JobAction::setPriority, {2}, 102});
  const WatchReply reply = watched.get();
  ASSERT_EQ(reply.events.size(), 1U);
  EXPECT_EQ(std::get<PriorityChanged>(reply.events[0].body).priority, 102U);
}

TEST_F(RpcCalls, AWaitEndsAtItsGoalAtTheJobsEndOrAtItsTimeout) {
  client_.submit(jobs(1));
  EXPECT_TRUE(client_.wait({1, "Created"}, 0ms).value().reached);
  EXPECT_FALSE(client_.wait({1}, 10ms));
  auto waited = elsewhere([](Client& other) { return other.wait({1}); });
  client_.control({JobAction::kill, {1}});
  const WaitReply reply = waited.get().value();
  EXPECT_FALSE(reply.reached);
  EXPECT_EQ(reply.job.state, "killed");
  EXPECT_THROW(client_.wait({1, "done"}), Refused);
}

TEST_F(RpcCalls, AnAttachedJobOutlivesTheControllerButNotItsClient) {
  {
    Client owner = connect();
    SubmitRequest request = jobs(1);
    request.attached = true;
    owner.submit(request);
    home_.restart();
    owner.status();
    EXPECT_EQ(stateOf(1), "queued");
  }
  EXPECT_TRUE(client_.wait({1, "killed"}).value().reached);
  EXPECT_EQ(client_.show({1}).job.reason, "ClientGone");
}

TEST_F(RpcCalls, RequestsPastTheLimitsChangeNothing) {
  SubmitRequest large = jobs(1);
  large.jobs[0].spec.name.assign(std::size_t{17} << 20, 'x');
  EXPECT_THROW(client_.submit(large), Refused);
  EXPECT_THROW(client_.submit(jobs(10'001)), Refused);
  EXPECT_THROW(client_.control({JobAction::kill, idsFrom(1, 10'001)}), Refused);
  EXPECT_EQ(client_.submit(jobs(1)).results.at(0).id, 1U);
}

TEST(Connecting, AHomesPathMayBeLongerThanASocketsAddress) {
  const ServedHome home(std::string(200, 'h'));
  EXPECT_EQ(Client({.home = home.path()}).status().home, home.path());
}

TEST(Connecting, AClientSaysWhetherItsCallWasSent) {
  auto home = std::make_optional<ServedHome>();
  const Client::Options options{.home = home->path(), .patience = 20ms};
  Client client(options);
  client.status();
  home.reset();
  const auto sent = [](const std::function<void()>& call) {
    try {
      call();
    } catch (const Unreachable& error) {
      return std::optional(error.sent);
    }
    return std::optional<bool>();
  };
  EXPECT_EQ(sent([&] { client.submit(jobs(1)); }), true);
  EXPECT_EQ(sent([&] { client.control({JobAction::kill, {1}}); }), false);
  EXPECT_EQ(sent([&] { Client{options}; }), false);
}

}  // namespace
}  // namespace rota
