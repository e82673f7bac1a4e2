#include "linnet/base/background.h"

#include <exception>
#include <thread>
#include <utility>

#include "linnet/base/hand-over.h"

namespace linnet {

struct Background::Shared {
  HandOver<std::function<void()>> jobs;
  HandOver<std::exception_ptr> results;
  bool running = false;
  std::jthread thread;

  void Serve() {
    while (const auto* job = jobs.StartEmptying(/*wait=*/true)) {
      std::exception_ptr& error = *results.StartFilling();
      try {
        (*job)();
      } catch (...) {
        error = std::current_exception();
      }
      jobs.FinishEmptying();
      results.FinishFilling();
    }
  }
};

Background::Background() : shared_(std::make_unique<Shared>()) {}

Background::~Background() { shared_->jobs.Close(); }

void Background::Start(std::function<void()> job) {
  if (!shared_->thread.joinable()) shared_->thread = std::jthread(&Shared::Serve, shared_.get());
  *shared_->jobs.StartFilling() = std::move(job);
  shared_->jobs.FinishFilling();
  shared_->running = true;
}

void Background::Await() {
  if (!std::exchange(shared_->running, false)) return;
  const auto error = std::exchange(*shared_->results.StartEmptying(/*wait=*/true), nullptr);
  shared_->results.FinishEmptying();
  if (error) std::rethrow_exception(error);
}

}  // namespace linnet
