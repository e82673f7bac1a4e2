#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <atomic>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/role.hpp>
#include <cmath>

#include "linnet/base/clock.h"
#include "linnet/io/descriptor.h"
#include "linnet/serve/refusal.h"

namespace linnet::serve {

using Tcp = boost::asio::ip::tcp;
using ErrorCode = boost::system::error_code;

/// Tells the threads that wait for their clients that the server is stopping.
class StopSignal {
 public:
  StopSignal() { event_.Adopt(eventfd(0, EFD_CLOEXEC)); }

  void Raise() {
    time_ = WallSeconds();
    eventfd_write(event_.Number(), 1);
  }
  /// Infinite until it is raised.
  double Time() const { return time_; }
  /// It can be read from then on.
  int Event() const { return event_.Number(); }

 private:
  Descriptor event_;
  std::atomic<double> time_ = HUGE_VAL;
};

/// A blocking stream with deadlines, which Asio's lack. It throws where Asio would set an error
/// code, after which Beast would not let a WebSocket send its last words.
class Socket {
 public:
  Socket(Tcp::socket socket, const StopSignal& stop, double idle_seconds)
      : socket_(std::move(socket)), stop_(stop), idle_seconds_(idle_seconds) {
    socket_.non_blocking(true);
    ErrorCode ignored;
    std::ignore = socket_.set_option(Tcp::no_delay(true), ignored);
  }

  bool IsStopping() const { return std::isfinite(stop_.Time()); }
  bool HasLeft() {
    pollfd end{socket_.native_handle(), POLLRDHUP};
    return poll(&end, 1, 0) > 0;
  }

  /// The client may be silent for the idle time. What it sends earns some of that back.
  void ExpectData(double grace_seconds) {
    deadline_ = WallSeconds() + idle_seconds_;
    grace_seconds_ = grace_seconds;
    is_ending_ = false;
  }
  /// The client has a moment to close its end, however much it sends.
  void ExpectEnd() {
    constexpr double kClosingSeconds = 3;
    deadline_ = WallSeconds() + kClosingSeconds;
    grace_seconds_ = HUGE_VAL;
    is_ending_ = true;
  }

  /// Closing with data unread would reset the connection, and the client could lose the answer.
  /// This reads until a read throws.
  void Drain() {
    ErrorCode ignored;
    std::ignore = socket_.shutdown(Tcp::socket::shutdown_send, ignored);
    ExpectEnd();
    for (std::array<char, 1 << 14> dropped;;) read_some(boost::asio::buffer(dropped));
  }

  // NOLINTBEGIN(readability-identifier-naming): these are what Beast asks of a stream.
  using executor_type = Tcp::socket::executor_type;
  executor_type get_executor() { return socket_.get_executor(); }

  template <typename Buffers>
  size_t read_some(const Buffers& buffers) {
    for (;;) {
      AwaitData();
      ErrorCode error;
      const size_t count = socket_.read_some(buffers, error);
      if (error == boost::asio::error::would_block) continue;
      if (error) throw ClientLeft();
      EarnTime(count);
      return count;
    }
  }

  template <typename Buffers>
  size_t write_some(const Buffers& buffers) {
    for (const double deadline = WallSeconds() + idle_seconds_; WallSeconds() < deadline;) {
      ErrorCode error;
      const size_t count = socket_.write_some(buffers, error);
      if (!error) return count;
      if (error != boost::asio::error::would_block) break;
      pollfd room{socket_.native_handle(), POLLOUT};
      poll(&room, 1, MillisecondsUntil(deadline));
    }
    throw ClientLeft();
  }

  template <typename Buffers>
  size_t read_some(const Buffers& buffers, ErrorCode& error) {
    error = {};
    return read_some(buffers);
  }

  template <typename Buffers>
  size_t write_some(const Buffers& buffers, ErrorCode& error) {
    error = {};
    return write_some(buffers);
  }

  /// Drain does this job, for every protocol.
  friend void teardown(boost::beast::role_type /*role*/, Socket& /*socket*/, ErrorCode& error) {
    error = {};
  }
  // NOLINTEND(readability-identifier-naming)

 private:
  static int MillisecondsUntil(double time) {
    return static_cast<int>(std::ceil(1000 * std::max(time - WallSeconds(), 0.0)));
  }

  void AwaitData() {
    for (;;) {
      const double stopped = stop_.Time();
      const double now = WallSeconds();
      if (now >= stopped + grace_seconds_)
        throw Refusal(Status::kStopping, "the server is stopping");
      if (now >= deadline_)
        throw Refusal(Status::kTimeout, "found next to no data for {} s", idle_seconds_);
      std::array<pollfd, 2> watched = {{{socket_.native_handle(), POLLIN},
                                        {std::isfinite(stopped) ? -1 : stop_.Event(), POLLIN}}};
      poll(watched.data(), watched.size(),
           MillisecondsUntil(std::min(deadline_, stopped + grace_seconds_)));
      if (watched[0].revents != 0) return;
    }
  }

  /// A client cannot keep its place by sending a byte now and then.
  void EarnTime(size_t bytes) {
    constexpr double kSlowestBytesPerSecond = 1000;
    if (is_ending_) return;
    deadline_ = std::min(deadline_ + static_cast<double>(bytes) / kSlowestBytesPerSecond,
                         WallSeconds() + idle_seconds_);
  }

  Tcp::socket socket_;
  const StopSignal& stop_;
  double idle_seconds_;
  double deadline_ = 0;
  double grace_seconds_ = 0;
  bool is_ending_ = false;
};

}  // namespace linnet::serve
