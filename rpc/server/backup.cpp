#include "rpc/server/backup.h"

#include <kj/debug.h>
#include <spdlog/spdlog.h>

#include <fstream>

#include "rpc/schema/api.codec.h"

namespace rota {
namespace {

constexpr std::streamsize kBytesPerPiece = 1 << 20;

/// A copy's files, which it removes in the end.
class OutgoingCopy {
 public:
  explicit OutgoingCopy(const Server::Options& options) : copy_(options.copyStore()) {
    // Agents look for the controller where it was.
    std::error_code noPort;
    std::filesystem::copy_file(options.home / "port", copy_.home / "port", noPort);
    for (const auto& entry : std::filesystem::recursive_directory_iterator(copy_.home)) {
      if (entry.is_regular_file()) {
        unsent_.push_back(entry.path());
        bytes_ += entry.file_size();
      }
    }
  }
  OutgoingCopy(const OutgoingCopy&) = delete;
  OutgoingCopy& operator=(const OutgoingCopy&) = delete;

  ~OutgoingCopy() {
    std::error_code ignored;  // The next start removes what is left.
    std::filesystem::remove_all(copy_.home, ignored);
  }

  BackupReply summary() const { return {copy_.end, bytes_}; }

  BackupPiece next() {
    if (unsent_.empty()) {
      return {};
    }
    if (!file_.is_open()) {
      file_.open(unsent_.back(), std::ios::binary);
    }
    BackupPiece piece{unsent_.back().lexically_relative(copy_.home),
                      std::string(kBytesPerPiece, 0)};
    file_.read(piece.bytes.data(), kBytesPerPiece);
    piece.bytes.resize(file_.gcount());
    KJ_REQUIRE(file_.good() || (file_.eof() && !file_.bad()), "cannot read", piece.path.c_str());
    if (file_.eof()) {
      file_.close();
      unsent_.pop_back();
    }
    return piece;
  }

 private:
  Server::Copy copy_;
  std::vector<std::filesystem::path> unsent_;
  std::uint64_t bytes_ = 0;
  std::ifstream file_;
};

class BackupServer final : public wire::Backup::Server {
 public:
  explicit BackupServer(std::unique_ptr<OutgoingCopy> copy) : copy_(std::move(copy)) {}

 protected:
  kj::Promise<void> read(ReadContext context) override {
    encode(copy_->next(), context.getResults().initPiece());
    return kj::READY_NOW;
  }

 private:
  std::unique_ptr<OutgoingCopy> copy_;
};

}  // namespace

kj::Promise<OpenBackup> openBackup(const std::shared_ptr<Session>& session) {
  struct Outcome {
    std::unique_ptr<OutgoingCopy> copy;
    std::string problem;
  };
  return synced(session->engine).then([session] {
    const auto outcome = std::make_shared<Outcome>();
    auto [copied, fulfil] = promiseAndCallback<void>();
    session->loop.offload(
        [outcome, options = session->options] {
          try {
            outcome->copy = std::make_unique<OutgoingCopy>(options);
          } catch (const std::exception& error) {
            outcome->problem = error.what();
          }
        },
        std::move(fulfil));
    return copied.then([outcome, user = session->caller.user]() -> OpenBackup {
      if (!outcome->copy) {
        return {{.refusal = Refusal{RefusalKind::unavailable,
                                    "the store cannot be copied: " + outcome->problem}}};
      }
      const BackupReply reply = outcome->copy->summary();
      // It is no event, yet it holds every secret.
      spdlog::info("{} takes a backup at position {}", user, reply.position);
      return {reply, wire::Backup::Client(kj::heap<BackupServer>(std::move(outcome->copy)))};
    });
  });
}

}  // namespace rota
