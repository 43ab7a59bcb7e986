#include <kj/debug.h>

#include "rpc/schema/api.codec.h"
#include "rpc/server/session.h"

namespace rota {
namespace {

class AdminServer final : public wire::Admin::Server {
 public:
  explicit AdminServer(std::shared_ptr<Session> session) : session_(std::move(session)) {}

 protected:
  kj::Promise<void> shutdown(ShutdownContext /*context*/) override {
    // Last, so that this reply leaves first.
    kj::evalLast([&loop = session_->loop] { loop.stop(); }).detach([](const kj::Exception&) {});
    return kj::READY_NOW;
  }

 private:
  std::shared_ptr<Session> session_;
};

class GatewayServer final : public wire::Gateway::Server {
 public:
  explicit GatewayServer(std::shared_ptr<Session> session) : session_(std::move(session)) {}

 protected:
  kj::Promise<void> user(UserContext context) override {
    context.getResults().setUser(makeUser(session_).castAs<wire::User>());
    return kj::READY_NOW;
  }

  kj::Promise<void> admin(AdminContext context) override {
    KJ_REQUIRE(session_->caller.admin, "the caller is not an admin");
    context.getResults().setAdmin(kj::heap<AdminServer>(session_));
    return kj::READY_NOW;
  }

 private:
  std::shared_ptr<Session> session_;
};

}  // namespace

capnp::Capability::Client makeGateway(const std::shared_ptr<Session>& session) {
  return wire::Gateway::Client(kj::heap<GatewayServer>(session));
}

}  // namespace rota
