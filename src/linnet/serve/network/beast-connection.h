#pragma once

#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "linnet/base/text.h"
#include "linnet/serve/network/network.h"
#include "linnet/serve/network/socket.h"

namespace linnet::serve {

namespace http = boost::beast::http;
namespace websocket = boost::beast::websocket;

// NOLINTBEGIN(bugprone-unchecked-optional-access): ReadHead and AcceptWebSocket fill them.
class BeastConnection final : public Connection {
 public:
  explicit BeastConnection(Socket& socket) : socket_(socket) { buffer_.reserve(kPieceBytes); }

  bool HasLeft() override { return socket_.HasLeft(); }
  void ExpectMessage(double grace_seconds) override { socket_.ExpectData(grace_seconds); }

  std::string ReadSome() override {
    const auto room = buffer_.prepare(kPieceBytes);
    return {static_cast<const char*>(room.data()), socket_.read_some(room)};
  }

  void Write(std::string_view bytes) override {
    boost::asio::write(socket_, boost::asio::buffer(bytes.data(), bytes.size()));
  }

  bool AwaitRequest() override {
    socket_.ExpectData(kIdleGraceSeconds);
    const auto read = [this] { buffer_.commit(socket_.read_some(buffer_.prepare(kPieceBytes))); };
    return buffer_.size() > 0 || !RefusalOf(read);
  }

  Request ReadHead() override {
    constexpr int kMostHeadBytes = 16 << 10;
    socket_.ExpectData(/*grace_seconds=*/HUGE_VAL);
    parser_.emplace();
    parser_->header_limit(kMostHeadBytes);
    parser_->body_limit(UINT64_MAX);  // The caller has its own, and a better message.
    ErrorCode error;
    http::read_header(socket_, buffer_, *parser_, error);
    if (error == http::error::header_limit)
      throw Refusal(Status::kTooLarge, "found headers of over {} bytes", kMostHeadBytes);
    RequireHttp(error);
    const auto& head = parser_->get();
    Request request{.method = std::string(head.method_string()),
                    .target = std::string(head.target()),
                    .announced_bytes = parser_->content_length().value_or(0),
                    .asks_for_websocket = websocket::is_upgrade(head)};
    for (const auto& field : head) {
      std::string& value = request.headers[ToLower(std::string(field.name_string()))];
      value += (value.empty() ? "" : ",") + std::string(field.value());
    }
    awaits_leave_to_send_ = EqualsIgnoringCase(request.Header("expect"), "100-continue");
    return request;
  }

  bool ReadBody(std::string& body) override {
    if (parser_->is_done()) return false;
    if (std::exchange(awaits_leave_to_send_, false)) Write("HTTP/1.1 100 Continue\r\n\r\n");
    std::array<char, kPieceBytes> piece;
    http::buffer_body::value_type& room = parser_->get().body();
    room = {.data = piece.data(), .size = piece.size()};
    ErrorCode error;
    http::read(socket_, buffer_, *parser_, error);
    if (error != http::error::need_buffer) RequireHttp(error);
    body.append(piece.data(), piece.size() - room.size);
    return true;
  }

  bool Respond(const Response& response) override {
    // After a body that was not read to its end, there is no telling where a request begins.
    const bool goes_on =
        parser_ && parser_->is_done() && parser_->keep_alive() && !socket_.IsStopping();
    http::response<http::string_body> message;
    message.result(static_cast<unsigned>(response.status));
    message.set(http::field::content_type, response.content_type);
    for (const auto& [name, value] : response.headers) message.set(name, value);
    message.keep_alive(goes_on);
    message.content_length(response.body.size());
    if (!parser_ || parser_->get().method() != http::verb::head) message.body() = response.body;
    http::write(socket_, message);
    return goes_on;
  }

  void AcceptWebSocket() override {
    websocket_.emplace(socket_);
    websocket_->read_message_max(kMostMessageBytes);
    websocket_->auto_fragment(false);
    ErrorCode error;
    websocket_->accept(parser_->get(), error);
    EndIfClosed(error);
  }

  Message ReadMessage() override {
    boost::beast::flat_buffer bytes;
    ErrorCode error;
    websocket_->read(bytes, error);
    EndIfClosed(error);
    return {{static_cast<const char*>(bytes.data().data()), bytes.size()}, websocket_->got_text()};
  }

  void WriteMessage(std::string_view text) override {
    ErrorCode error;
    websocket_->write(boost::asio::buffer(text.data(), text.size()), error);
    EndIfClosed(error);
  }

  void CloseWebSocket(uint16_t code) override {
    socket_.ExpectEnd();
    ErrorCode ignored;
    websocket_->close(websocket::close_reason(code), ignored);
  }

 private:
  static constexpr size_t kPieceBytes = 64 << 10;

  static void RequireHttp(const ErrorCode& error) {
    Require(!error, "the request is not valid HTTP: {}", error.message());
  }

  /// Where the client is at fault, Beast has already told it so.
  static void EndIfClosed(const ErrorCode& error) {
    if (error) throw ClientLeft();
  }

  Socket& socket_;
  boost::beast::flat_buffer buffer_{kPieceBytes};
  std::optional<http::request_parser<http::buffer_body>> parser_;
  bool awaits_leave_to_send_ = false;
  std::optional<websocket::stream<Socket&, /*deflateSupported=*/false>> websocket_;
};
// NOLINTEND(bugprone-unchecked-optional-access)

}  // namespace linnet::serve
