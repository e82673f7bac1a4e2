#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "linnet/hmm/topology.h"
#include "linnet/model/hybrid.h"

namespace linnet {

/// Kaldi's map from the transition-ids in alignments and lattices to phones and pdfs, with each
/// transition's probability. Ids count from 1.
class TransitionModel {
 public:
  using Transition = Hybrid::Transition;

  struct EstimateOptions {
    float floor = 0.01F;
    float min_count = 5;
    bool share_for_pdfs = false;
  };

  /// What follows the model in the file, such as a GMM, is ignored.
  static TransitionModel Read(std::string_view rxfilename);
  void Write(std::string_view wxfilename, bool binary) const;

  int NumIds() const { return static_cast<int>(transitions_.size()); }
  int NumPdfs() const { return num_pdfs_; }
  /// Throws unless the id is one of this model's.
  const Transition& Of(int id) const;
  /// That of id 1 first.
  const std::vector<Transition>& All() const { return transitions_; }

  /// How often each id comes in a table of alignments.
  std::vector<double> CountIds(std::string_view rspecifier) const;
  /// Sets probabilities from `counts`, which are indexed by id. Returns how many states it set.
  int Estimate(const std::vector<double>& counts, const EstimateOptions& options);

 private:
  /// One state of one phone in one context.
  struct Tuple {
    int phone;
    int state;
    int forward_pdf;
    int self_loop_pdf;
    int first_id;
    int num_ids;
  };

  void ReadTuples(Reader& reader);
  void NumberTransitions();
  bool EstimateTogether(std::span<const Tuple* const> tuples, const std::vector<double>& counts,
                        const EstimateOptions& options);

  Topology topology_;
  std::vector<Tuple> tuples_;
  std::vector<Transition> transitions_;  // That of id 1 first.
  std::vector<float> log_probs_;         // By id; the first is unused.
  int num_pdfs_ = 0;
};

}  // namespace linnet
