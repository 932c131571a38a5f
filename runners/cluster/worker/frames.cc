#include "frames.h"

#include <unistd.h>

#include <array>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include "joist/model/bytes.h"
#include "joist/model/format.h"

namespace joist::internal {
namespace {

namespace asio = boost::asio;
using Protocol = asio::local::stream_protocol;
using boost::system::error_code;

constexpr size_t kHeaderBytes = 21;
constexpr size_t kMostBodyBytes = size_t{2'000} << 20;  // It has to fit in an array of Java's.
constexpr int kSocketBufferBytes = 2 << 20;

// By default Asio makes a system call for every 64 KiB.
size_t TransferAll(const error_code& error, size_t /*so_far*/) {
  return error ? 0 : kMostBodyBytes;
}

class AsioFrameSocket final : public FrameSocket {
 public:
  explicit AsioFrameSocket(Protocol::socket socket) : socket_(std::move(socket)) {
    error_code ignored;
    std::ignore =
        socket_.set_option(Protocol::socket::send_buffer_size(kSocketBufferBytes), ignored);
  }

  std::optional<RequestFrame> Read() override {
    std::array<char, kHeaderBytes> header{};
    if (!ReadExactly(header)) return std::nullopt;
    ByteReader in({header.data(), header.size()});
    RequestFrame frame{.type = static_cast<TaskRequest>(in.GetByte()),
                       .first = static_cast<int64_t>(in.GetBigEndian<uint64_t>()),
                       .second = static_cast<int64_t>(in.GetBigEndian<uint64_t>())};
    const size_t size = in.GetBigEndian<uint32_t>();
    if (body_.size() < size) body_.resize(size);
    if (!ReadExactly({body_.data(), size})) return std::nullopt;
    frame.body = {body_.data(), size};
    return frame;
  }

  absl::Status Write(const ReplyHeader& header, std::span<const std::string_view> body) override {
    std::vector<asio::const_buffer> buffers(1);
    for (const std::string_view piece : body) buffers.emplace_back(piece.data(), piece.size());
    const size_t size = asio::buffer_size(buffers);
    if (size > kMostBodyBytes) {
      return absl::InvalidArgumentError(
          Format("One value, or one side input in a checkpoint, has {} MiB. An engine can take {}.",
                 size >> 20, kMostBodyBytes >> 20));
    }
    ByteWriter out;
    out.PutByte(static_cast<uint8_t>(header.type));
    out.PutBigEndian(static_cast<uint64_t>(header.first));
    out.PutBigEndian(static_cast<uint64_t>(header.second));
    out.PutBigEndian(static_cast<uint32_t>(size));
    buffers.front() = asio::buffer(out.view());
    error_code noticed_by_the_reader;
    asio::write(socket_, buffers, TransferAll, noticed_by_the_reader);
    return absl::OkStatus();
  }

  void Shutdown() override {
    error_code ignored;
    std::ignore = socket_.shutdown(Protocol::socket::shutdown_both, ignored);
  }

 private:
  bool ReadExactly(std::span<char> bytes) {
    error_code error;
    asio::read(socket_, asio::buffer(bytes.data(), bytes.size()), TransferAll, error);
    return !error;
  }

  Protocol::socket socket_;
  std::string body_;
};

class AsioFrameListener final : public FrameListener {
 public:
  explicit AsioFrameListener(const std::string& path) : acceptor_(context_, path) {}

  absl::Status Serve(
      const std::function<void(std::unique_ptr<FrameSocket>)>& on_connection) override {
    asio::posix::stream_descriptor input(context_, dup(STDIN_FILENO));
    input.async_wait(asio::posix::stream_descriptor::wait_read,
                     [this](const error_code& /*error*/) { context_.stop(); });
    AcceptNext(on_connection);
    context_.run();
    if (!error_) return absl::OkStatus();
    return absl::UnavailableError(Format("Cannot accept a task: {}.", error_.message()));
  }

 private:
  void AcceptNext(const std::function<void(std::unique_ptr<FrameSocket>)>& on_connection) {
    acceptor_.async_accept(sockets_context_, [&](const error_code& error, Protocol::socket socket) {
      error_ = error;
      if (error) {
        context_.stop();
        return;
      }
      on_connection(std::make_unique<AsioFrameSocket>(std::move(socket)));
      AcceptNext(on_connection);
    });
  }

  asio::io_context context_;
  asio::io_context sockets_context_;  // Never run, so that their traffic wakes no other thread.
  Protocol::acceptor acceptor_;
  error_code error_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<FrameListener>> FrameListener::Open(
    const std::filesystem::path& path) {
  try {
    return std::make_unique<AsioFrameListener>(path.string());
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError(Format("Cannot listen on {}: {}.", path.string(), error.what()));
  }
}

}  // namespace joist::internal
