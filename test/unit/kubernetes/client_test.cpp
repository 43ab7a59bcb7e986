// What a real API server does not do on demand. test/kube/client_test.cpp has the rest.

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <deque>

#include "core/wording.h"
#include "plugins/kubernetes/client/connection.h"
#include "plugins/kubernetes/client/frames.h"
#include "plugins/local/common/posix.h"
#include "rpc/tcp_socket.h"
#include "test/unit/kubernetes/client_rig.h"

namespace rota::kube {
namespace {

using SeenLines = std::vector<std::string>;

class ScriptedServerTest : public testing::Test, protected ClientRig {
 protected:
  struct Asked {
    local::Fd socket;
    std::string head;

    std::string target() const { return std::string(local::split(head, ' ').at(1)); }
    void write(const std::string& bytes) const { ASSERT_TRUE(local::writeAll(socket, bytes)); }

    /// The body goes on until the socket is closed.
    void begin(int code, const std::string& headers = "") const {
      write(concat("HTTP/1.1 ", code, " X\r\nConnection: close\r\n", headers, "\r\n"));
    }
    void answer(int code, const std::string& body, const std::string& headers = "") {
      begin(code, headers);
      write(body);
      socket.reset();
    }
  };

  Asked next() {
    Asked asked;
    runUntil([&] {
      if (!asked.socket) {
        asked.socket = local::Fd(accept(listener.get(), nullptr, nullptr));
      }
      for (char byte = 0; recv(asked.socket.get(), &byte, 1, MSG_DONTWAIT) == 1;) {
        asked.head += byte;
      }
      return asked.head.find("\r\n\r\n") != std::string::npos;
    });
    return asked;
  }

  static std::string object(const std::string& name, int version) {
    return concat(R"({"metadata":{"name":")", name, R"(","resourceVersion":")", version, "\"}}");
  }
  static std::string event(const std::string& type, const std::string& name, int version) {
    return concat(R"({"type":")", type, R"(","object":)", object(name, version), "}\n");
  }
  static std::string page(const std::string& items, int version, const std::string& token = "") {
    return concat(R"({"metadata":{"resourceVersion":")", version, R"(","continue":")", token,
                  R"("},"items":[)", items, "]}");
  }

  local::Fd listener{listenOn({"127.0.0.1"}).release()};
  Address address = localAddressOf(listener.get());
  std::shared_ptr<Connection> connection = std::make_shared<Connection>(
      Connection{"http://" + address.text(), address.host, concat(address.port), "", "space"});
  std::unique_ptr<Api> api = Api::create(loop, connection);
};

TEST_F(ScriptedServerTest, WaitsAsRetryAfterSaysAndSendsAgain) {
  std::optional<Response> got;
  const auto call = api->send({.method = "POST", .path = "/x", .body = "{}"},
                              [&](const Response& response) { got = response; });
  next().answer(429, "slow down", "Retry-After: 2\r\n");
  const auto refusedAt = std::chrono::steady_clock::now();
  Asked again = next();
  EXPECT_GE(std::chrono::steady_clock::now() - refusedAt, std::chrono::milliseconds(1900));
  EXPECT_TRUE(again.head.starts_with("POST /x ") && again.head.ends_with("\r\n\r\n{}"));
  again.answer(503, "<h1>no backend</h1>\nmore");
  runUntil([&] { return got.has_value(); });
  EXPECT_EQ(got->message, "the API server answered 503: <h1>no backend</h1>");
}

TEST_F(ScriptedServerTest, BoundsItsCallsAndKeepsTheirOrder) {
  std::vector<Subscription> calls;
  calls.reserve(40);
  for (int number = 0; number < 40; ++number) {
    calls.push_back(api->send({.path = concat("/", number)}, [](const Response& /*response*/) {}));
  }
  std::deque<Asked> open;
  while (open.size() < 32) {
    open.push_back(next());
    EXPECT_LT(std::stoi(open.back().target().substr(1)), 32);
  }
  const auto urgent = api->send({.path = "/lease", .urgent = true}, [](const Response&) {});
  const Asked lease = next();
  EXPECT_EQ(lease.target(), "/lease");

  calls[32].reset();
  open.front().answer(200, "{}");
  open.push_back(next());
  EXPECT_EQ(open.back().target(), "/33");
  calls[33].reset();
  EXPECT_EQ(next().target(), "/34");
}

TEST_F(ScriptedServerTest, StreamsAndSocketsOpenInTurnButAWatchAtOnce) {
  // A tunnel that is never answered keeps a connection in its handshake.
  connection->proxy = connection->server;
  std::vector<Subscription> logs(32);
  std::deque<Asked> opening;
  for (Subscription& log : logs) {
    log = api->stream("/log", [](std::string_view) {}, [](const Response&) {});
    opening.push_back(next());
  }
  const auto socket = api->openSocket(
      "/exec", "v5", {nullptr, [&](const Response&) { seen.emplace_back("socket"); }});
  const auto watching = api->stream(
      "/pods?watch=1&timeoutSeconds=9", [](std::string_view) {},
      [&](const Response&) { seen.emplace_back("watch"); });
  next().answer(502, "");
  runUntil([&] { return !seen.empty(); });
  opening.front().answer(502, "");
  next().answer(502, "");
  EXPECT_EQ(seenUntil("socket"), (SeenLines{"watch", "socket"}));
}

TEST_F(ScriptedServerTest, WatchGoesOnFromABookmarkAndListsAgainAfterA410) {
  const auto watching = record(*api, "/pods?labelSelector=a");
  next().answer(200, page(object("a", 3), 10, "to/ken"));
  Asked second = next();
  EXPECT_EQ(second.target(), "/pods?labelSelector=a&limit=500&continue=to%2Fken");
  second.answer(410, R"({"kind":"Status","reason":"Expired"})");
  next().answer(200, page("", 11, "more"));
  next().answer(200, page(object("b", 4), 11));
  EXPECT_EQ(seenUntil("listed"),
            (SeenLines{"listing", "changed a", "listing", "changed b", "listed"}));

  Asked stream = next();
  EXPECT_NE(stream.target().find("resourceVersion=11&"), std::string::npos);
  const std::string split = event("DELETED", "b", 13);
  stream.begin(200);
  stream.write(event("ADDED", "c", 12) + split.substr(0, 20));
  seenUntil("changed c");
  stream.write(split.substr(20) + event("BOOKMARK", "", 20) + split.substr(0, 9));
  stream.socket.reset();
  stream = next();
  EXPECT_NE(stream.target().find("resourceVersion=20&"), std::string::npos);
  stream.answer(410, "{}");
  next().answer(200, page("", 30));
  EXPECT_EQ(seenUntil("listed"), (SeenLines{"deleted b", "listing", "listed"}));
}

TEST_F(ScriptedServerTest, WatchTakesNoOtherPageForAnEmptyList) {
  const auto watching = record(*api, "/pods");
  next().answer(200, "<html>Please log in</html>");
  next().answer(200, page(object("a", 1), 1));
  EXPECT_EQ(seenUntil("listed"),
            (SeenLines{"listing", "failed 0", "listing", "changed a", "listed"}));
}

TEST_F(ScriptedServerTest, WatchIsSilentOnceDestroyedInItsCallback) {
  Subscription watching;
  WatchCallbacks callbacks;
  callbacks.changed = [&](const Json& /*object*/) {
    seen.emplace_back("changed");
    watching.reset();
  };
  callbacks.listed = [&] { seen.emplace_back("listed"); };
  watching = watch(loop, *api, "/pods", callbacks);
  next().answer(200, page(object("a", 1) + "," + object("b", 2), 2));
  runUntil([&] { return !watching; });
  EXPECT_EQ(seen, SeenLines{"changed"});
}

TEST_F(ScriptedServerTest, TunnelsThroughTheProxyAndShowsItNoToken) {
  connection->proxy = connection->server;
  connection->server = "https://127.0.0.1:" + connection->port;
  connection->token.text = "sesame";
  std::optional<Response> got;
  const auto call = api->send({.path = "/x"}, [&](const Response& response) { got = response; });
  Asked asked = next();
  EXPECT_TRUE(asked.head.starts_with("CONNECT " + address.text())) << asked.head;
  EXPECT_EQ(asked.head.find("sesame"), std::string::npos);
  asked.answer(403, "");
  runUntil([&] { return got.has_value(); });
  EXPECT_EQ(got->code, 0);
  EXPECT_NE(got->message.find("403"), std::string::npos) << got->message;
}

TEST_F(ScriptedServerTest, SocketKeepsMessagesWhilePausedAndTellsOfAHangUp) {
  std::unique_ptr<WebSocket> socket;
  socket =
      api->openSocket("/exec", "v5",
                      {[&](std::string_view message) {
                         seen.emplace_back(message);
                         socket->pause(message == "one");
                       },
                       [&](const Response& how) { seen.push_back(concat("end ", how.code)); }});
  next().answer(429, "", "Retry-After: 1\r\n");
  Asked asked = next();
  const std::string key = UpgradeAnswer{0, asked.head, ""}.header("sec-websocket-key");
  asked.write("HTTP/1.1 101 X\r\nSec-WebSocket-Protocol: v5\r\nSec-WebSocket-Accept: " +
              acceptanceOf(key) + "\r\n\r\n\x82\x03one\x82\x03two");
  EXPECT_EQ(seenUntil("one"), SeenLines{"one"});
  bool sent = false;
  socket->send("input", [&] { sent = true; });
  runUntil([&] { return sent; });
  EXPECT_TRUE(seen.empty());
  shutdown(asked.socket.get(), SHUT_WR);
  socket->pause(false);
  EXPECT_EQ(seenUntil("end 0"), (SeenLines{"two", "end 0"}));
}

TEST(WebSocketFrames, MatchTheExamplesOfTheRfc) {
  EXPECT_EQ(acceptanceOf("dGhlIHNhbXBsZSBub25jZQ=="), "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
  EXPECT_EQ(maskedFrame(Opcode::text, "Hello", {'\x37', '\xfa', '\x21', '\x3d'}),
            "\x81\x85\x37\xfa\x21\x3d\x7f\x9f\x4d\x51\x58");
}

TEST(WebSocketFrames, HaveEachFormOfLength) {
  for (const auto& [size, head] : {std::pair{0, 2}, {125, 2}, {126, 4}, {65535, 4}, {65536, 10}}) {
    const std::string payload(size, 'x');
    std::string frame = maskedFrame(Opcode::binary, payload, {});
    ASSERT_EQ(frame.size(), head + 4 + size);
    frame.erase(head, 4);
    frame[1] = static_cast<char>(frame[1] & 0x7f);
    FrameReader reader;
    reader.add(frame);
    EXPECT_EQ(reader.next().value().payload, payload);
    EXPECT_FALSE(reader.next());
  }
}

TEST(WebSocketFrames, AreJoinedAroundAPingWhereverTheyAreCut) {
  FrameReader reader;
  SeenLines messages;
  for (const char byte : std::string("\x02\x03Hel\x89\x01?\x80\x02lo")) {
    reader.add({&byte, 1});
    if (const auto message = reader.next()) {
      messages.push_back(concat(static_cast<int>(message->opcode), message->payload));
    }
  }
  EXPECT_EQ(messages, (SeenLines{"9?", "2Hello"}));
}

TEST(WebSocketFrames, ThatNoServerMaySendAreRefused) {
  for (const char* bytes :
       {"\x82\x81....x", "\xc2\x01x", "\x80\x01x", "\x82\x7f\xff\xff\xff\xff\xff\xff\xff\xff"}) {
    FrameReader reader;
    reader.add(bytes);
    EXPECT_THROW(reader.next(), std::runtime_error);
  }
}

TEST(WebSocketFrames, ARefusalIsReadToItsEnd) {
  const std::string sized = "HTTP/1.1 403 Forbidden\r\nContent-Length: 4\r\n\r\nno";
  EXPECT_FALSE(parseUpgradeAnswer(sized, false));
  EXPECT_EQ(parseUpgradeAnswer(sized + "pe", false).value().code, 403);
  const std::string chunked = "HTTP/1.1 500 X\r\ntransfer-encoding: chunked\r\n\r\n2\r\nno\r\n";
  EXPECT_FALSE(parseUpgradeAnswer(chunked, false));
  EXPECT_EQ(parseUpgradeAnswer(chunked + "2\r\npe\r\n0\r\n\r\n", false).value().rest, "nope");
  EXPECT_EQ(parseUpgradeAnswer("SSH-2.0", true).value().code, 0);
}

}  // namespace
}  // namespace rota::kube
