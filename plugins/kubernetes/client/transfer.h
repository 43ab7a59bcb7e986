#pragma once

// libcurl on the loop.

#include <curl/curl.h>

#include <array>

#include "plugins/kubernetes/client/credentials.h"
#include "rpc/server/uv_handle.h"

namespace rota::kube {

class Transfer;

/// Transfers that share connections.
class TransferPool : public std::enable_shared_from_this<TransferPool> {
 public:
  /// Keeps up to `connections` open for the next transfers.
  TransferPool(EventLoop& loop, long connections);
  TransferPool(const TransferPool&) = delete;
  TransferPool& operator=(const TransferPool&) = delete;
  ~TransferPool();

 private:
  friend Transfer;

  static int watchSocket(CURL* easy, curl_socket_t socket, int what, void* pool, void* own);
  void advance(curl_socket_t socket, int events);

  uv_loop_t* loop_;
  CURLM* multi_;
  std::map<curl_socket_t, UvHandle<uv_poll_t>> polls_;
  local::Timer timer_;

  // Callbacks wait until libcurl has returned, since it forbids most calls inside its own.
  std::vector<std::weak_ptr<Transfer>> withPieces_;
};

/// One try of one request. It must be in a shared_ptr, whose release cancels it.
class Transfer : public std::enable_shared_from_this<Transfer> {
 public:
  using Piece = std::function<void(std::string_view)>;
  using Done = std::function<void(const Response&)>;

  Transfer(std::shared_ptr<TransferPool> pool, const Connection& connection, const Login& login);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  /// `connected` is called inside libcurl, and so may neither start nor release a transfer.
  void whenConnected(std::function<void()> connected);

  /// With `piece`, it has no time limit, and a success's body goes there.
  void start(const Request& request, Piece piece, Done done);

  /// Only connects, for curl_easy_send() and curl_easy_recv(). The response is then ok().
  void connect(Done done);

  CURL* easy() const { return easy_; }
  const std::vector<std::string>& headers() const { return headers_; }
  std::optional<std::chrono::seconds> retryAfter() const;

 private:
  friend TransferPool;

  void setTrust(const Login& login);
  void setRoute();
  void run(const std::string& path, Done done);
  long code() const;
  void take(std::string_view bytes);
  void finish(CURLcode result);

  using List = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

  std::shared_ptr<TransferPool> pool_;
  const Connection& connection_;
  CURL* easy_;
  std::vector<std::string> headers_;
  List headerList_{nullptr, curl_slist_free_all};
  List route_{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> error_{};
  bool onlyConnects_ = false;
  std::string body_;
  bool listed_ = false;  // In withPieces_.
  std::function<void()> connected_;
  Piece piece_;
  Done done_;
};

}  // namespace rota::kube
