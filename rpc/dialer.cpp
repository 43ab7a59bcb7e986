#include "rpc/dialer.h"

#include <system_error>

#include "core/wording.h"
#include "rpc/tls/stream.h"
#include "rpc/unix_socket.h"

namespace rota {
namespace {

constexpr std::chrono::seconds kTimeout{10};
constexpr std::chrono::seconds kSilenceLimit{30};

}  // namespace

Dialer::Dialer(kj::AsyncIoContext& io, const Client::Options& options)
    : io_(io), home_(options.home) {
  if (options.address.empty()) {
    return;
  }
  const std::string hint =
      "Set ROTA_ADDRESS to the controller's HOST:PORT, and ROTA_CREDENTIAL to a file from\n"
      "`rota credential create --user NAME`.";
  if (options.credential.empty()) {
    throw Refused({RefusalKind::invalid,
                   concat("the controller at ", options.address, " needs a credential"), hint});
  }
  try {
    address_ = Address::parse(options.address);
    credential_.emplace(options.credential);
  } catch (const std::invalid_argument& error) {
    throw Refused({RefusalKind::invalid, error.what(), hint});
  }
}

kj::Own<kj::AsyncIoStream> Dialer::dialHome() {
  try {
    return io_.lowLevelProvider->wrapSocketFd(connectToHome(home_));
  } catch (const std::system_error& error) {
    const bool absent = error.code() == std::errc::no_such_file_or_directory ||
                        error.code() == std::errc::connection_refused;
    throw Unreachable(absent ? "no controller is running in " + home_.string()
                             : std::string("cannot reach the controller: ") + error.what(),
                      false);
  }
}

kj::Own<kj::AsyncIoStream> Dialer::dial() {
  if (!credential_) {
    return dialHome();
  }
  kj::AutoCloseFd fd;
  try {
    fd = connectTo(address_, kTimeout);
  } catch (const std::runtime_error& error) {
    giveUp(error.what());
  }
  tuneConnection(fd.get(), kSilenceLimit);
  auto socket = io_.lowLevelProvider->wrapSocketFd(std::move(fd));
  auto stream = kj::heap<tls::Stream>(*socket, credential_->connectAsUser());
  awaitWelcome(*stream, stream->handshake());
  return stream.attach(std::move(socket));
}

void Dialer::awaitWelcome(kj::AsyncIoStream& stream, kj::Promise<void> firstReply) {
  if (!credential_) {
    return;
  }
  io_.waitScope.poll();  // Brings the timer up to date.
  try {
    io_.provider->getTimer()
        .timeoutAfter(kTimeout.count() * kj::SECONDS, std::move(firstReply))
        .wait(io_.waitScope);
  } catch (const kj::Exception& error) {
    const tls::Failure& failure = kj::downcast<tls::Stream>(stream).failure();
    if (auto refusal = credential_->explain(failure, address_.text())) {
      throw Refused(std::move(*refusal));
    }
    if (!failure.cause.empty()) {
      giveUp("TLS failed: " + failure.cause);
    }
    giveUp(error.getType() == kj::Exception::Type::OVERLOADED ? "it does not answer"
                                                              : "it closed the connection");
  }
}

std::string Dialer::where() const {
  return credential_ ? "at " + address_.text() : "in " + home_.string();
}

void Dialer::giveUp(const std::string& cause) const {
  throw Unreachable(concat("cannot reach the controller ", where(), ": ", cause), false, true);
}

}  // namespace rota
