#include "web/http_server.h"

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

namespace joist::internal {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr int kThreads = 3;
constexpr int kMaxConnections = 128;
constexpr uint32_t kMaxHeaderBytes = 32 << 10;
constexpr uint64_t kMaxBodyBytes = 1 << 10;
constexpr std::chrono::seconds kReadTimeout{10};
constexpr std::chrono::seconds kWriteTimeout{60};
constexpr std::chrono::milliseconds kAcceptPause{100};

// Lives, and counts as open, while it has an operation pending.
class HttpConnection : public std::enable_shared_from_this<HttpConnection> {
 public:
  HttpConnection(tcp::socket socket, const HttpServer::Handler& handler, std::atomic<int>& open)
      : stream_(std::move(socket)), handler_(handler), open_(open) {
    ++open_;
    parser_.header_limit(kMaxHeaderBytes);
    parser_.body_limit(kMaxBodyBytes);
  }
  ~HttpConnection() { --open_; }

  void Read() {
    stream_.expires_after(kReadTimeout);
    http::async_read(stream_, buffer_, parser_,
                     [self = shared_from_this()](const error_code& error, size_t /*bytes*/) {
                       if (!error) {
                         self->Write(self->handler_(self->request()));
                       } else if (error != boost::beast::error::timeout) {
                         self->Write({400, "text/plain", error.message() + '\n'});
                       }
                     });
  }

 private:
  HttpRequest request() const {
    const http::request<http::string_body>& request = parser_.get();
    return {.method = request.method_string(),
            .target = request.target(),
            .host = request[http::field::host],
            .origin = request[http::field::origin],
            .authorization = request[http::field::authorization]};
  }

  void Write(HttpResponse response) {
    response_.result(response.status);
    response_.set(http::field::content_type, response.content_type);
    for (const auto& [name, value] : response.headers) response_.set(name, value);
    response_.body() = std::move(response.body);
    response_.keep_alive(false);
    response_.prepare_payload();
    if (parser_.get().method() == http::verb::head) response_.body().clear();
    stream_.expires_after(kWriteTimeout);
    http::async_write(
        stream_, response_,
        [self = shared_from_this()](const error_code& /*error*/, size_t /*bytes*/) {});
  }

  boost::beast::tcp_stream stream_;
  const HttpServer::Handler& handler_;
  std::atomic<int>& open_;
  boost::beast::flat_buffer buffer_;
  http::request_parser<http::string_body> parser_;
  http::response<http::string_body> response_;
};

class BeastServer final : public HttpServer {
 public:
  // Throws if it cannot listen.
  BeastServer(const std::string& host, int port, Handler handler)
      : handler_(std::move(handler)),
        acceptor_(context_, *tcp::resolver(context_).resolve(host, std::to_string(port)).begin()),
        port_(acceptor_.local_endpoint().port()) {
    Accept();
    for (int i = 0; i < kThreads; ++i) threads_.emplace_back([this] { context_.run(); });
  }

  ~BeastServer() override { context_.stop(); }

  int port() const override { return port_; }

 private:
  void Accept() {
    acceptor_.async_accept(asio::any_io_executor(asio::make_strand(context_)),
                           [this](const error_code& error, tcp::socket socket) {
                             if (!error) Serve(std::move(socket));
                             AcceptAfter(error ? kAcceptPause : std::chrono::milliseconds(0));
                           });
  }

  // Further clients wait in the system's backlog.
  void AcceptAfter(std::chrono::milliseconds pause) {
    pause_.expires_after(pause);
    pause_.async_wait([this](const error_code& /*error*/) {
      if (open_ < kMaxConnections) {
        Accept();
      } else {
        AcceptAfter(kAcceptPause);
      }
    });
  }

  void Serve(tcp::socket socket) {
    const asio::any_io_executor strand = socket.get_executor();
    const auto connection = std::make_shared<HttpConnection>(std::move(socket), handler_, open_);
    asio::post(strand, [connection] { connection->Read(); });
  }

  const Handler handler_;
  std::atomic<int> open_ = 0;
  asio::io_context context_;  // Destroys the connections that remain.
  tcp::acceptor acceptor_;
  asio::steady_timer pause_{context_};
  const int port_;
  std::vector<std::jthread> threads_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const std::string& host, int port,
                                                              Handler handler) {
  try {
    return std::make_unique<BeastServer>(host, port, std::move(handler));
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError(error.code().message());
  }
}

bool IsIpAddress(const std::string& text) {
  error_code error;
  asio::ip::make_address(text, error);
  return !error;
}

}  // namespace joist::internal
