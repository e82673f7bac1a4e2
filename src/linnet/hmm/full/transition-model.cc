#include "linnet/hmm/transition-model.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "linnet/io/matrix-io.h"
#include "linnet/io/tables/table-reader.h"

namespace linnet {
namespace {

constexpr int kMostPdfs = 1 << 24;

}  // namespace

TransitionModel TransitionModel::Read(std::string_view rxfilename) {
  Input input(rxfilename);
  Reader reader(input);
  TransitionModel model;
  reader.Located([&] {
    reader.ExpectToken("<TransitionModel>");
    model.topology_ = Topology::Read(reader);
    model.ReadTuples(reader);
    reader.ExpectToken("<LogProbs>");
    model.log_probs_ = ReadVector<float>(reader);
    model.NumberTransitions();
    reader.ExpectToken("</LogProbs>");
    reader.ExpectToken("</TransitionModel>");
  });
  input.Finish();
  return model;
}

void TransitionModel::ReadTuples(Reader& reader) {
  const bool two_pdfs = reader.TryToken("<Tuples>");
  if (!two_pdfs) reader.ExpectToken("<Triples>");
  for (int left = reader.ReadSize(); left > 0; --left) {
    Tuple tuple{reader.ReadSize(), reader.ReadSize(), reader.ReadSize()};
    tuple.self_loop_pdf = two_pdfs ? reader.ReadSize() : tuple.forward_pdf;
    tuple.num_ids =
        static_cast<int>(topology_.StateOf(tuple.phone, tuple.state).transitions.size());
    const int last_pdf = std::max(tuple.forward_pdf, tuple.self_loop_pdf);
    Require(last_pdf < kMostPdfs, "found the pdf {}, expected one below {}", last_pdf, kMostPdfs);
    num_pdfs_ = std::max(num_pdfs_, last_pdf + 1);
    tuples_.push_back(tuple);
  }
  reader.ExpectToken(two_pdfs ? "</Tuples>" : "</Triples>");
}

void TransitionModel::NumberTransitions() {
  // Counted first, so that memory follows the probabilities that the file really has.
  int64_t ids = 0;
  for (const Tuple& tuple : tuples_) ids += tuple.num_ids;
  Require(std::ssize(log_probs_) == ids + 1, "found {} log probabilities, expected {}",
          log_probs_.size(), ids + 1);
  for (Tuple& tuple : tuples_) {
    tuple.first_id = NumIds() + 1;
    for (const auto& [destination, probability] :
         topology_.StateOf(tuple.phone, tuple.state).transitions) {
      const bool exits = topology_.StateOf(tuple.phone, destination).transitions.empty();
      transitions_.push_back(
          {tuple.phone, tuple.state, exits ? Hybrid::kExit : destination,
           destination == tuple.state ? tuple.self_loop_pdf : tuple.forward_pdf});
    }
  }
}

void TransitionModel::Write(std::string_view wxfilename, bool binary) const {
  Output output(wxfilename);
  Writer writer(output, binary);
  const bool two_pdfs = topology_.HasSelfLoopPdfs();
  writer.WriteTokenLine("<TransitionModel>");
  topology_.Write(writer);
  writer.WriteToken(two_pdfs ? "<Tuples>" : "<Triples>");
  writer.WriteInt(static_cast<int>(tuples_.size()));
  writer.WriteText("\n");
  for (const Tuple& tuple : tuples_) {
    for (const int value : {tuple.phone, tuple.state, tuple.forward_pdf}) writer.WriteInt(value);
    if (two_pdfs) writer.WriteInt(tuple.self_loop_pdf);
    writer.WriteText("\n");
  }
  writer.WriteTokenLine(two_pdfs ? "</Tuples>" : "</Triples>");
  writer.WriteTokenLine("<LogProbs>");
  WriteVector(writer, ViewOf(log_probs_));
  writer.WriteTokenLine("</LogProbs>");
  writer.WriteTokenLine("</TransitionModel>");
  output.Close();
}

const TransitionModel::Transition& TransitionModel::Of(int id) const {
  Require(id >= 1 && id <= NumIds(),
          "found the transition-id {}, but the transition model has 1 to {}", id, NumIds());
  return transitions_[id - 1];
}

std::vector<double> TransitionModel::CountIds(std::string_view rspecifier) const {
  std::vector<double> counts(NumIds() + 1);
  for (TableReader<std::vector<int>> alignments(rspecifier); alignments.Next();) {
    WithContext(alignments.Where(), [&] {
      for (const int id : alignments.Value()) {
        Of(id);
        ++counts[id];
      }
    });
  }
  return counts;
}

int TransitionModel::Estimate(const std::vector<double>& counts, const EstimateOptions& options) {
  std::map<int, std::vector<const Tuple*>> groups;
  for (const Tuple& tuple : tuples_) {
    groups[options.share_for_pdfs ? tuple.forward_pdf : tuple.first_id].push_back(&tuple);
    if (options.share_for_pdfs && tuple.self_loop_pdf != tuple.forward_pdf)
      groups[tuple.self_loop_pdf].push_back(&tuple);
  }
  int changed = 0;
  for (const auto& [key, tuples] : groups)
    changed += EstimateTogether(tuples, counts, options) ? static_cast<int>(tuples.size()) : 0;
  return changed;
}

bool TransitionModel::EstimateTogether(std::span<const Tuple* const> tuples,
                                       const std::vector<double>& counts,
                                       const EstimateOptions& options) {
  constexpr int kFlooringRounds = 3;
  std::vector<double> shares(tuples.front()->num_ids);
  if (shares.size() < 2) return false;
  for (const Tuple* tuple : tuples) {
    Require(tuple->num_ids == std::ssize(shares),
            "states of the pdf {} differ in their number of transitions, so they cannot share",
            tuple->forward_pdf);
    for (int i = 0; i < tuple->num_ids; ++i) shares[i] += counts.at(tuple->first_id + i);
  }
  const auto total = [&] { return std::accumulate(shares.begin(), shares.end(), 0.0); };
  if (total() < options.min_count || total() == 0) return false;
  for (int round = 0; round < kFlooringRounds; ++round) {
    const double sum = total();
    for (double& share : shares) share = std::max<double>(share / sum, options.floor);
  }
  Require(std::ranges::min(shares) > 0,
          "a transition is never taken, so its probability needs a floor above 0");
  for (const Tuple* tuple : tuples) {
    std::ranges::transform(shares, log_probs_.begin() + tuple->first_id,
                           [](double share) { return static_cast<float>(std::log(share)); });
  }
  return true;
}

}  // namespace linnet
