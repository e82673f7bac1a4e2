#pragma once

#include "linnet/base/text.h"
#include "linnet/nnet/fields.h"

namespace linnet::components {

/// A prototype's <Init>, with which a layer that is put into a trained network changes nothing yet.
class InitChoice {
 public:
  void List(Fields& fields) {
    fields.Option("<Init>", &name_,
                  "random; identity, which passes the input on; or zero, for the last layer of a "
                  "residual branch",
                  Fields::Use::kPrototype);
  }

  /// Call it after EndOptions. `identity_needs` says what a layer lacks that cannot be the
  /// identity.
  void Check(bool can_be_identity, std::string_view identity_needs) {
    is_identity_ = EqualsIgnoringCase(name_, "identity");
    is_random_ = EqualsIgnoringCase(name_, "random");
    if (!is_identity_ && !is_random_ && !EqualsIgnoringCase(name_, "zero"))
      throw Error("<Init>: {}", Mismatch(name_, "random, identity or zero"));
    Require(!is_identity_ || can_be_identity, "<Init> identity needs {}", identity_needs);
  }

  /// `is_one` says where the identity has its ones.
  auto Weights(auto draw, auto is_one) const {
    return [this, draw, is_one](Random& random, int row, int col) -> double {
      if (is_random_) return draw(random, row, col);
      return is_identity_ && is_one(row, col) ? 1 : 0;
    };
  }
  auto Bias(auto draw) const {
    return Weights(draw, [](int /*row*/, int /*col*/) { return false; });
  }

 private:
  std::string name_ = "random";
  bool is_random_ = true;
  bool is_identity_ = false;
};

}  // namespace linnet::components
