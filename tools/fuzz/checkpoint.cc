
#include "linnet/train/checkpoint.h"

#include "harness.h"
#include "linnet/base/checksum.h"

namespace linnet::fuzz {

void Try(const std::string& bytes) {
  Attempt([&] { Checkpoint::Decode(bytes); });
  // With the right checksum, so that the rest is reached.
  const std::string body = bytes.substr(bytes.find('\n') + 1);
  const Checkpoint checkpoint =
      Checkpoint::Decode(fmt::format("linnet-checkpoint 1 {:08x}\n", ChecksumOf(body)) + body);
  checkpoint.Changes({{"--epochs", "1"}});
  Nnet nnet;
  nnet.Append(Component::Init("<AddShift> <InputDim> 2"));
  AdamW optimizer(nnet.Parameters(), 0);
  checkpoint.Restore(nnet.Parameters(), optimizer);
}

}  // namespace linnet::fuzz
