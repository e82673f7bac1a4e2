#include "linnet/model/hybrid.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "linnet/io/matrix-io.h"

namespace linnet {
namespace {

void CheckTransition(const Hybrid& hybrid, int id) {
  const Hybrid::Transition& transition = hybrid.Of(id);
  Require(transition.pdf >= 0 && transition.pdf < hybrid.NumPdfs(),
          "transition {} has the pdf {}, but there are frame counts of {} pdfs", id, transition.pdf,
          hybrid.NumPdfs());
  Require(transition.phone >= 1 && transition.state >= 0 && transition.next_state >= Hybrid::kExit,
          "transition {} has the phone {} and the states {} and {}, expected phones from 1, states "
          "from 0, and -1 for a phone's end",
          id, transition.phone, transition.state, transition.next_state);
  Require(hybrid.phones.empty() || transition.phone <= std::ssize(hybrid.phones),
          "transition {} has the phone {}, but only {} phones have names", id, transition.phone,
          hybrid.phones.size());
}

}  // namespace

Hybrid Hybrid::Read(Reader& reader) {
  Hybrid hybrid;
  reader.ExpectToken("<FrameCounts>");
  hybrid.frame_counts = ReadVector<double>(reader);
  if (reader.TryToken("<Phones>")) {
    for (int left = reader.ReadSize(); left > 0; --left)
      hybrid.phones.push_back(reader.ReadWord("a phone's name"));
  }
  reader.ExpectToken("<Transitions>");
  for (int left = reader.ReadSize(); left > 0; --left) {
    hybrid.transitions.push_back(
        {reader.ReadInt(), reader.ReadInt(), reader.ReadInt(), reader.ReadInt()});
  }
  reader.ExpectToken("</Hybrid>");
  hybrid.Check();
  return hybrid;
}

void Hybrid::Write(Writer& writer) const {
  writer.WriteTokenLine("<Hybrid>");
  writer.WriteToken("<FrameCounts>");
  writer.WriteTensor("frame_counts", [&](Writer& to) { WriteVector(to, ViewOf(frame_counts)); });
  if (!phones.empty()) {
    writer.WriteToken("<Phones>");
    writer.WriteInt(static_cast<int>(phones.size()));
    for (const std::string& name : phones) writer.WriteToken(name);
    writer.WriteText("\n");
  }
  writer.WriteToken("<Transitions>");
  writer.WriteInt(NumIds());
  writer.WriteText("# phone, state, next state, pdf\n");
  for (const auto& [phone, state, next_state, pdf] : transitions) {
    for (const int value : {phone, state, next_state, pdf}) writer.WriteInt(value);
    writer.WriteText("\n");
  }
  writer.WriteTokenLine("</Hybrid>");
}

void Hybrid::Check() const {
  PriorOffsets(frame_counts);
  Require(!transitions.empty(), "found no transitions, expected one for each transition-id");
  for (int id = 1; id <= NumIds(); ++id) CheckTransition(*this, id);
}

std::vector<float> PriorOffsets(std::span<const double> counts, float scale, float floor) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  Require(total > 0 && std::isfinite(total) && std::ranges::min(counts) >= 0,
          "expected counts of 0 or more, not all 0");
  // Kaldi's value: so large that the class never wins, and small enough to be summed safely.
  const double disabled = std::sqrt(std::numeric_limits<float>::max());
  std::vector<float> offsets(counts.size());
  std::ranges::transform(counts, offsets.begin(), [&](double count) {
    const double prior = count / total;
    return static_cast<float>(-scale * (prior < floor ? disabled : std::log(prior + 1e-20)));
  });
  return offsets;
}

}  // namespace linnet
