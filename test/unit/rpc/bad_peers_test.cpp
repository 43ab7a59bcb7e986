#include <capnp/rpc.capnp.h>
#include <capnp/serialize.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>

#include <random>

#include "rpc/schema/api.codec.h"
#include "rpc/unix_socket.h"
#include "test/unit/rpc/served_home.h"

namespace rota {
namespace {

constexpr int kPatienceMs = 60'000;
constexpr std::uint16_t kSubmitMethod = 1;
constexpr std::uint16_t kListMethod = 4;

template <typename Fill>
std::string frame(Fill fill) {
  capnp::MallocMessageBuilder message;
  fill(message.initRoot<capnp::rpc::Message>());
  const auto words = capnp::messageToFlatArray(message);
  return {words.asChars().begin(), words.asChars().end()};
}

/// A call of what an earlier question returns: itself, or its first field.
template <typename Interface>
capnp::AnyPointer::Builder callOf(capnp::rpc::Message::Builder message, std::uint32_t question,
                                  std::uint32_t earlier, std::uint16_t method) {
  auto call = message.initCall();
  call.setQuestionId(question);
  call.setInterfaceId(capnp::typeId<Interface>());
  call.setMethodId(method);
  auto target = call.initTarget().initPromisedAnswer();
  target.setQuestionId(earlier);
  if (earlier != 0) {
    target.initTransform(1)[0].setGetPointerField(0);
  }
  return call.initParams().getContent();
}

/// Questions 0 and 1, of which the second returns the User.
std::string greeting() {
  return frame([](auto message) { message.initBootstrap().setQuestionId(0); }) +
         frame([](auto message) {
           callOf<wire::Gateway>(message, 1, 0, 0).template initAs<wire::Gateway::UserParams>();
         });
}

std::string submitCall(std::uint32_t question) {
  return frame([=](capnp::rpc::Message::Builder message) {
    auto content = callOf<wire::User>(message, question, 1, kSubmitMethod);
    encode(jobs(1), content.initAs<wire::User::SubmitParams>().initRequest());
  });
}

std::string listCall(std::uint32_t question) {
  return frame([=](capnp::rpc::Message::Builder message) {
    callOf<wire::User>(message, question, 1, kListMethod).initAs<wire::User::ListParams>();
  });
}

class BadPeer : public testing::Test {
 protected:
  kj::AutoCloseFd connectAndSend(const std::string& bytes) {
    kj::AutoCloseFd fd = connectToHome(home_.path());
    EXPECT_EQ(send(fd, bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
    return fd;
  }

  static bool isHungUp(int fd) {
    pollfd entry{fd, POLLRDHUP, 0};
    return poll(&entry, 1, kPatienceMs) == 1;
  }

  void expectOthersAreServed() {
    const JobId id = bystander_.submit(jobs(1)).results.at(0).id;
    EXPECT_EQ(Client({.home = home_.path()}).show({id}).job.summary.state, "queued");
    EXPECT_EQ(disconnections_, 0);
  }

  ServedHome home_;
  int disconnections_ = 0;
  Client bystander_{{.home = home_.path(), .onConnection = [this](bool) { ++disconnections_; }}};
};

TEST_F(BadPeer, GarbageEndsItsConnection) {
  EXPECT_TRUE(isHungUp(connectAndSend("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")));
  EXPECT_TRUE(isHungUp(connectAndSend(std::string(4096, '\xfe'))));
  expectOthersAreServed();
}

TEST_F(BadPeer, AHugeFrameIsRefusedFromItsHeader) {
  for (const std::uint32_t words : {std::uint32_t{kMaxMessageBytes / 8 + 1}, 0xffffffffU}) {
    const std::array<std::uint32_t, 2> header{0, words};
    EXPECT_TRUE(isHungUp(connectAndSend({reinterpret_cast<const char*>(&header), sizeof header})));
  }
  expectOthersAreServed();
}

TEST_F(BadPeer, AnUnfinishedFrameHoldsUpNobody) {
  const auto stalled = connectAndSend(greeting() + submitCall(2).substr(0, 40));
  expectOthersAreServed();
  EXPECT_EQ(bystander_.list({}).jobs.size(), 1U);
}

TEST_F(BadPeer, DamagedCallsHarmNobody) {
  std::mt19937 random(1);
  const std::string whole = greeting() + submitCall(2) + listCall(3);
  for (int round = 0; round < 500; ++round) {
    std::string damaged = whole;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    const auto fd = connectAndSend(damaged);
    bystander_.status();
    shutdown(fd, SHUT_WR);
    ASSERT_TRUE(isHungUp(fd)) << "round " << round;
  }
  expectOthersAreServed();
}

TEST_F(BadPeer, OneThatStopsReadingIsNoLongerReadFrom) {
  bystander_.submit(jobs(50));
  const auto deaf = connectAndSend(greeting());
  std::uint32_t question = 2;
  std::string unsent;
  // Each status() lets the server read all that it is willing to.
  for (int refusals = 0; refusals < 20;) {
    if (unsent.empty()) {
      ASSERT_LT(question, 10'000U) << "the server goes on taking calls";
      unsent = listCall(question++);
    }
    const ssize_t sent = send(deaf, unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0) {
      ASSERT_EQ(errno, EAGAIN);
      ++refusals;
      bystander_.status();
    } else {
      refusals = 0;
      unsent.erase(0, sent);
    }
  }
  expectOthersAreServed();
}

}  // namespace
}  // namespace rota
