#include "linnet/serve/network/network.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <future>
#include <list>
#include <thread>

#include "linnet/base/log.h"
#include "linnet/serve/network/beast-connection.h"

namespace linnet::serve {
namespace {

boost::asio::ip::address AddressOf(const std::string& host) {
  ErrorCode error;
  auto address = boost::asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, error);
  if (error) throw Error("{}", Mismatch(host, "an IP address, such as 127.0.0.1, ::1 or 0.0.0.0"));
  return address;
}

std::string UrlOf(const std::string& scheme, const Tcp::endpoint& endpoint) {
  const std::string host = endpoint.address().to_string();
  return fmt::format("{}://{}:{}", scheme, endpoint.address().is_v6() ? "[" + host + "]" : host,
                     endpoint.port());
}

class Server {
 public:
  Server(int most_threads, double idle_seconds)
      : most_threads_(most_threads), idle_seconds_(idle_seconds) {}

  void Open(const Listener& listener) {
    const Tcp::endpoint endpoint(AddressOf(listener.host), listener.port);
    try {
      ports_.push_back({listener, Tcp::acceptor(context_, endpoint)});
    } catch (const boost::system::system_error& error) {
      throw Error("cannot listen on {}: {}", UrlOf(listener.scheme, endpoint),
                  error.code().message());
    }
  }

  void Run() {
    signals_.async_wait([this](const ErrorCode& /*error*/, int /*signal*/) { Stop(); });
    for (Port& port : ports_) {
      AcceptNext(port);
      LINNET_LOG("Listening on {}", UrlOf(port.listener.scheme, port.acceptor.local_endpoint()));
    }
    context_.run();
    threads_.clear();  // Each waits for its end.
  }

 private:
  struct Port {
    const Listener& listener;
    Tcp::acceptor acceptor;
  };

  void Stop() {
    signals_.clear();
    stop_.Raise();
    for (Port& port : ports_) port.acceptor.close();
    LINNET_LOG("Finishing what is under way; a second signal ends it at once");
  }

  void AcceptNext(Port& port) {
    port.acceptor.async_accept([this, &port](const ErrorCode& error, Tcp::socket socket) {
      if (!error) StartThread(port.listener, std::move(socket));
      if (!port.acceptor.is_open()) return;
      // Without a free descriptor, the next try would fail at once too.
      if (error) std::this_thread::sleep_for(std::chrono::milliseconds(50));
      AcceptNext(port);
    });
  }

  void StartThread(const Listener& listener, Tcp::socket socket) {
    threads_.remove_if([](const std::future<void>& thread) {
      return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    if (std::ssize(threads_) >= most_threads_) return;
    try {
      threads_.push_back(
          std::async(std::launch::async, &Server::Serve, this, &listener, std::move(socket)));
    } catch (const std::system_error& error) {
      LINNET_WARN("Closing a connection for want of a thread: {}", error.what());
    }
  }

  void Serve(const Listener* listener, Tcp::socket accepted) const {
    Socket socket(std::move(accepted), stop_, idle_seconds_);
    BeastConnection connection(socket);
    // What a protocol could not tell its client is of no use to anyone else.
    StatusOf([&] { listener->serve(connection); });
    StatusOf([&] { socket.Drain(); });
  }

  int most_threads_;
  double idle_seconds_;
  boost::asio::io_context context_;
  boost::asio::signal_set signals_{context_, SIGTERM, SIGINT};
  StopSignal stop_;
  std::list<Port> ports_;
  std::list<std::future<void>> threads_;
};

}  // namespace

bool IsLoopback(const std::string& host) { return AddressOf(host).is_loopback(); }

void Listen(const std::vector<Listener>& listeners, int most_threads, double idle_seconds) {
  Server server(most_threads, idle_seconds);
  for (const Listener& listener : listeners) server.Open(listener);
  server.Run();
}

}  // namespace linnet::serve
