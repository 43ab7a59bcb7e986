#include "rpc/server/gateway.h"

#include <kj/debug.h>

#include "core/intake.h"
#include "rpc/schema/api.codec.h"
#include "rpc/server/backup.h"
#include "rpc/server/tls_gate.h"

namespace rota {
namespace {

struct Access {
  std::shared_ptr<Session> session;
  TlsGate& gate;
};

class AdminServer final : public wire::Admin::Server {
 public:
  explicit AdminServer(Access access)
      : access_(std::move(access)),
        engine_(access_.session->engine),
        caller_(access_.session->caller) {}

 protected:
  kj::Promise<void> shutdown(ShutdownContext /*context*/) override {
    // Last, so that this reply leaves first.
    kj::evalLast([&loop = access_.session->loop] { loop.stop(); }).detach([](const kj::Exception&) {
    });
    return kj::READY_NOW;
  }

  kj::Promise<void> controlNodes(ControlNodesContext context) override {
    KJ_REQUIRE(context.getParams().getRequest().getNodes().size() <= kMaxBatch,
               "a request may have at most 10,000 nodes");
    const NodeRequest request = decode(context.getParams().getRequest());
    return answer(context,
                  DoneReply{runCommand([&] { return engine_.controlNodes(caller_, request); })});
  }

  kj::Promise<void> createCredential(CreateCredentialContext context) override {
    const CredentialRequest request = decode(context.getParams().getRequest());
    return answer(context, runCommand([&] { return access_.gate.issue(caller_, request); }));
  }

  kj::Promise<void> revokeCredentials(RevokeCredentialsContext context) override {
    const RevokeRequest request = decode(context.getParams().getRequest());
    Revocation outcome = runCommand([&] { return engine_.revokeCredentials(caller_, request); });
    // An admin who revokes their own should hear that it worked.
    access_.gate.closeInvalid(access_.session->serial);
    return answer(context, CredentialsReply{std::move(outcome.revoked), outcome.refusal});
  }

  kj::Promise<void> credentials(CredentialsContext context) override {
    CredentialsReply reply;
    for (const auto& [serial, credential] : engine_.state().cluster.credentials) {
      reply.credentials.push_back(credential);
    }
    std::ranges::sort(reply.credentials, {}, [](const Credential& credential) {
      return std::tie(credential.role, credential.name, credential.expiresAt);
    });
    return answer(context, std::move(reply));
  }

  kj::Promise<void> backup(BackupContext context) override {
    return openBackup(access_.session).then([context](OpenBackup backup) mutable {
      context.getResults().setFiles(backup.files.castAs<wire::Backup>());
      encode(backup.reply, context.getResults().initReply());
    });
  }

 private:
  template <typename Context, typename Reply>
  kj::Promise<void> answer(Context context, Reply reply) {
    return synced(engine_).then([context, reply = std::move(reply)]() mutable {
      encode(reply, context.getResults().initReply());
    });
  }

  Access access_;
  Engine& engine_;
  const Caller& caller_;
};

class GatewayServer final : public wire::Gateway::Server {
 public:
  explicit GatewayServer(Access access) : access_(std::move(access)) {}

 protected:
  kj::Promise<void> user(UserContext context) override {
    context.getResults().setUser(makeUser(access_.session).castAs<wire::User>());
    return kj::READY_NOW;
  }

  kj::Promise<void> admin(AdminContext context) override {
    KJ_REQUIRE(access_.session->caller.admin, "the caller is not an admin");
    context.getResults().setAdmin(kj::heap<AdminServer>(access_));
    return kj::READY_NOW;
  }

 private:
  Access access_;
};

}  // namespace

capnp::Capability::Client makeGateway(const std::shared_ptr<Session>& session, TlsGate& gate) {
  return wire::Gateway::Client(kj::heap<GatewayServer>(Access{session, gate}));
}

}  // namespace rota
