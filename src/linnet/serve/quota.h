#pragma once

#include <mutex>

#include "linnet/serve/refusal.h"

namespace linnet::serve {

/// A limit on something that all clients share. Nobody waits for it.
class Quota {
 public:
  /// A part of it, which is given back when this ends.
  class Share {
   public:
    explicit Share(Quota& quota, int64_t amount = 1) : quota_(quota) { GrowTo(amount); }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() {
      const std::scoped_lock lock(quota_.mutex_);
      quota_.used_ -= amount_;
    }

    /// Throws a Refusal if too little is left.
    void GrowTo(int64_t amount) {
      const std::scoped_lock lock(quota_.mutex_);
      if (quota_.used_ - amount_ + amount > quota_.limit_) {
        throw Refusal(Status::kBusy, "the server is at its limit of {} {}; try again soon",
                      quota_.limit_, quota_.unit_);
      }
      quota_.used_ += amount - amount_;
      amount_ = amount;
    }

   private:
    Quota& quota_;
    int64_t amount_ = 0;
  };

  Quota(int64_t limit, std::string_view unit) : limit_(limit), unit_(unit) {}

  int64_t Used() const {
    const std::scoped_lock lock(mutex_);
    return used_;
  }

 private:
  int64_t limit_;
  std::string unit_;
  mutable std::mutex mutex_;
  int64_t used_ = 0;
};

}  // namespace linnet::serve
