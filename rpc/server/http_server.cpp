#include "rpc/server/http_server.h"

#include <civetweb.h>

#include <array>
#include <stdexcept>

#include "core/wording.h"

namespace rota {
namespace {

int answer(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  const auto& routes = *static_cast<const HttpServer::Routes*>(request.user_data);
  const std::string_view method = request.request_method;
  const auto route = routes.find(request.local_uri != nullptr ? request.local_uri : "");
  HttpServer::Response response;
  if (route == routes.end()) {
    response = {.status = 404, .body = "There is no such page. Try /metrics.\n"};
  } else if (method != "GET" && method != "HEAD") {
    response = {.status = 405, .body = "This page can only be read.\n"};
  } else {
    response = route->second();
  }
  const std::string message = concat(
      "HTTP/1.1 ", response.status, " ", mg_get_response_code_text(connection, response.status),
      "\r\nAllow: GET, HEAD\r\nConnection: close\r\nContent-Type: ", response.type,
      "\r\nContent-Length: ", response.body.size(), "\r\n\r\n",
      method == "HEAD" ? "" : response.body);
  mg_write(connection, message.data(), message.size());
  return response.status;
}

mg_context* startServing(const std::string& address, HttpServer::Routes& routes) {
  mg_callbacks callbacks{};
  callbacks.begin_request = answer;
  // A client that sends nothing holds a thread until its timeout.
  auto options = std::to_array<const char*>({"listening_ports", address.c_str(), "num_threads", "4",
                                             "request_timeout_ms", "5000", nullptr});
  mg_context* context = mg_start(&callbacks, &routes, options.data());
  if (context == nullptr) {
    throw std::runtime_error(concat("cannot serve HTTP on ", address,
                                    ": the port is taken, or the address is not this machine's"));
  }
  return context;
}

}  // namespace

HttpServer::HttpServer(const std::string& address, Routes routes)
    : host_(address.substr(0, address.rfind(':'))),
      routes_(std::move(routes)),
      context_(startServing(address, routes_), mg_stop) {}

std::string HttpServer::address() const {
  mg_server_port port{};
  mg_get_server_ports(context_.get(), 1, &port);
  return concat(host_, ":", port.port);
}

}  // namespace rota
