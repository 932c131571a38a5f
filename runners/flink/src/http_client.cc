#include "http_client.h"

#include <fstream>
#include <string_view>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

#include "joist/fnapi/random_id.h"
#include "joist/model/format.h"

namespace joist::internal {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;

constexpr size_t kMostAnswerBytes = size_t{1} << 30;

// After the first failure, every step does nothing.
class HttpExchange {
 public:
  explicit HttpExchange(Duration timeout) : timeout_(timeout) {}

  void Connect(const std::string& host, const std::string& port) {
    const auto addresses = asio::ip::tcp::resolver(context_).resolve(host, port, error_);
    Step([&](auto on_done) { stream_.async_connect(addresses, on_done); });
    if (!error_) error_ = stream_.socket().set_option(asio::ip::tcp::no_delay(true), error_);
  }

  void Send(std::string_view bytes) {
    Step([&](auto on_done) { asio::async_write(stream_, asio::buffer(bytes), on_done); });
  }

  void SendFile(const std::filesystem::path& file) {
    std::ifstream in(file, std::ios::binary);
    std::string chunk(size_t{1} << 20, '\0');
    while (!error_ && in.read(chunk.data(), std::ssize(chunk)).gcount() > 0) {
      Send({chunk.data(), static_cast<size_t>(in.gcount())});
    }
  }

  absl::StatusOr<HttpAnswer> Receive() {
    boost::beast::flat_buffer buffer;
    http::response_parser<http::string_body> parser;
    parser.body_limit(kMostAnswerBytes);
    Step([&](auto on_done) { http::async_read(stream_, buffer, parser, on_done); });
    if (error_ == boost::beast::error::timeout) {
      return absl::UnavailableError(Format("no answer came in {} s", timeout_.count() / 1000));
    }
    if (error_) return absl::UnavailableError(error_.message());
    return HttpAnswer{parser.get().result_int(), std::move(parser.get().body())};
  }

 private:
  // Only Asio's asynchronous calls can time out.
  void Step(const auto& start) {
    if (error_) return;
    stream_.expires_after(timeout_);
    start(
        [this](const boost::system::error_code& error, const auto& /*result*/) { error_ = error; });
    context_.restart();
    context_.run();
  }

  const Duration timeout_;
  asio::io_context context_;
  boost::beast::tcp_stream stream_{context_};
  boost::system::error_code error_;
};

}  // namespace

absl::StatusOr<HttpAnswer> CallHttp(const std::string& host, const std::string& port,
                                    const HttpCall& call) {
  const auto head = [&](const std::string& type, uint64_t length) {
    return Format("{} {} HTTP/1.1\r\nHost: {}:{}\r\nContent-Type: {}\r\nContent-Length: {}\r\n\r\n",
                  call.method, call.target, host, port, type, length);
  };
  HttpExchange exchange(call.timeout);
  exchange.Connect(host, port);
  if (call.upload.empty()) {
    exchange.Send(head("application/json", call.json.size()) + call.json);
    return exchange.Receive();
  }
  const std::string boundary = RandomId("part");
  const std::string before =
      Format("--{}\r\nContent-Disposition: form-data; name=\"file\"; filename=\"{}\"\r\n\r\n",
             boundary, call.upload.filename().string());
  const std::string after = Format("\r\n--{}--\r\n", boundary);
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(call.upload, error);
  if (error) return absl::UnavailableError(Format("{}: {}", call.upload.string(), error.message()));
  exchange.Send(
      head("multipart/form-data; boundary=" + boundary, before.size() + size + after.size()) +
      before);
  exchange.SendFile(call.upload);
  exchange.Send(after);
  return exchange.Receive();
}

}  // namespace joist::internal
