
#include <array>
#include <cmath>

#include "harness.h"
#include "linnet/api/recognizer.h"

namespace linnet::fuzz {

/// The runtime's entry: a model's bytes, and then some audio through it.
void Try(const std::string& bytes) {
  Session session(Recognizer::FromMemory(bytes));
  std::array<float, 700> samples{};
  for (size_t index = 0; index < samples.size(); ++index)
    samples[index] = static_cast<float>(std::sin(index * index) / 2);
  session.Accept(samples);
  session.Partial();
  session.Finish();
  session.TakeResults();
}

}  // namespace linnet::fuzz
