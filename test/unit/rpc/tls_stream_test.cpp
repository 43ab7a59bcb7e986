#include <gtest/gtest.h>
#include <malloc.h>
#include <openssl/ssl.h>

#include <list>

#include "rpc/server/authority.h"
#include "rpc/tls/stream.h"

namespace rota {
namespace {

class TlsStreams : public testing::Test {
 protected:
  ~TlsStreams() noexcept override {}  // NOLINT(modernize-use-equals-default): KJ's may throw.

  struct Pair {
    Pair(tls::Owned<SSL> ofClient, tls::Owned<SSL> ofServer)
        : client(*pipe.ends[0], std::move(ofClient)), server(*pipe.ends[1], std::move(ofServer)) {}

    kj::TwoWayPipe pipe = kj::newTwoWayPipe();
    tls::Stream client;
    tls::Stream server;
  };

  Pair& connect() {
    Pair& pair =
        pairs.emplace_back(tls::own(SSL_new(ofClients.get())), tls::own(SSL_new(ofServers.get())));
    SSL_set_connect_state(&pair.client.ssl());
    SSL_set_accept_state(&pair.server.ssl());
    auto accepted = pair.server.handshake().eagerlyEvaluate(nullptr);
    pair.client.handshake().wait(scope);
    accepted.wait(scope);
    return pair;
  }

  std::string carry(tls::Stream& from, tls::Stream& to, const std::vector<std::string>& pieces) {
    std::vector<kj::ArrayPtr<const kj::byte>> views;
    std::string received;
    for (const std::string& piece : pieces) {
      views.push_back(kj::arrayPtr(piece.data(), piece.size()).asBytes());
      received.resize(received.size() + piece.size());
    }
    auto sent = from.write(kj::arrayPtr(views.data(), views.size())).eagerlyEvaluate(nullptr);
    to.read(received.data(), received.size()).wait(scope);
    sent.wait(scope);
    return received;
  }

  kj::EventLoop loop;
  kj::WaitScope scope{loop};
  Authority authority = Authority::create("home");
  tls::Pem node = tls::Pem::parse(
      authority.issue({Authority::newSerial(), CredentialRole::node, "n1", std::int64_t{1} << 52}));
  tls::Owned<SSL_CTX> ofClients =
      tls::makeContext(*node.key, *node.certificates.front(), *node.certificates.back());
  tls::Owned<SSL_CTX> ofServers = authority.serverContext();
  std::list<Pair> pairs;
};

TEST_F(TlsStreams, PiecesOfAnySizeArriveInOrder) {
  Pair& pair = connect();
  std::vector<std::string> pieces;
  std::string whole;
  for (const std::size_t size : {8, 0, 16383, 16384, 1, 100'000, 16385, 2048, 7}) {
    whole += pieces.emplace_back(size, static_cast<char>('a' + pieces.size()));
  }
  EXPECT_TRUE(carry(pair.client, pair.server, pieces) == whole);
  EXPECT_TRUE(carry(pair.server, pair.client, pieces) == whole);
}

TEST_F(TlsStreams, WhatArrivesWaitsForItsTurn) {
  Pair& pair = connect();
  auto turn = kj::newPromiseAndFulfiller<void>();
  pair.server.pace([&turn] { return std::move(turn.promise); });
  char byte = 0;
  auto read = pair.server.read(&byte, 1);
  pair.client.write("x", 1).wait(scope);
  EXPECT_FALSE(read.poll(scope));
  turn.fulfiller->fulfill();
  read.wait(scope);
  EXPECT_EQ(byte, 'x');
}

TEST_F(TlsStreams, AQuietOneKeepsNoRoomForItsLargestMessage) {
  constexpr std::size_t kPairs = 20;
  constexpr std::size_t kMostBytesEach = 32 << 10;
  connect();
  const std::size_t before = mallinfo2().uordblks;
  while (pairs.size() <= kPairs) {
    Pair& pair = connect();
    for (const std::size_t size : {100'000, 10, 10}) {
      carry(pair.client, pair.server, {std::string(size, 'x')});
      carry(pair.server, pair.client, {std::string(size, 'x')});
    }
  }
  EXPECT_LT(mallinfo2().uordblks, before + 2 * kPairs * kMostBytesEach);
}

}  // namespace
}  // namespace rota
