#include "linnet/app/train/validation-split.h"

#include <algorithm>
#include <cmath>

#include "linnet/base/text.h"

namespace linnet {
namespace {

void HoldOut(double fraction, uint64_t seed, TrainingSetUp& set_up) {
  std::vector<Utterance>& train = set_up.train;
  const auto count = std::min<int64_t>(std::llround(fraction * static_cast<double>(train.size())),
                                       std::ssize(train) - 1);
  Random(seed).Shuffle(train);
  set_up.valid.assign(std::make_move_iterator(train.end() - count),
                      std::make_move_iterator(train.end()));
  train.erase(train.end() - count, train.end());
}

/// Whole speakers, until they make up the share. At least one stays on each side.
void HoldOutSpeakers(double fraction, uint64_t seed, const DataListing& listing,
                     TrainingSetUp& set_up) {
  const auto speaker_of = [&](const Utterance& utterance) -> const std::string& {
    const auto speaker = listing.speakers.find(utterance.key);
    Require(speaker != listing.speakers.end(),
            "{}: --valid-by=speaker needs the speaker of {}, as from utt2spk", listing.folder,
            Quoted(utterance.key));
    return speaker->second;
  };
  std::map<std::string, int> counts;
  for (const Utterance& utterance : set_up.train) ++counts[speaker_of(utterance)];
  Require(counts.size() > 1, "{}: found one speaker, but --valid-by=speaker needs more",
          listing.folder);
  std::vector<std::pair<std::string, int>> speakers(counts.begin(), counts.end());
  Random(seed).Shuffle(speakers);
  std::set<std::string> held;
  for (double wanted = fraction * static_cast<double>(set_up.train.size());
       wanted > 0 && speakers.size() > 1; speakers.pop_back()) {
    held.insert(speakers.back().first);
    wanted -= speakers.back().second;
  }
  const auto is_held = [&](const Utterance& utterance) {
    return held.contains(speaker_of(utterance));
  };
  std::ranges::copy_if(set_up.train, std::back_inserter(set_up.valid), is_held);
  std::erase_if(set_up.train, is_held);
  set_up.description.push_back(
      fmt::format("Validation: {} of the {} speakers", held.size(), counts.size()));
}

/// The utterances that have these keys, in their order. Two folders may use one key, so `first` is
/// searched before `second`. Both are sorted by key.
std::vector<Utterance> UtterancesNamed(const std::vector<std::string>& keys,
                                       const std::vector<Utterance>& first,
                                       const std::vector<Utterance>& second) {
  std::vector<Utterance> named;
  for (const std::string& key : keys) {
    for (const auto* part : {&first, &second}) {
      const auto found = std::ranges::lower_bound(*part, key, {}, &Utterance::key);
      if (found == part->end() || found->key != key) continue;
      named.push_back(*found);
      break;
    }
  }
  return named;
}

std::vector<std::string> KeysOf(const std::vector<Utterance>& utterances) {
  std::vector<std::string> keys(utterances.size());
  std::ranges::transform(utterances, keys.begin(), &Utterance::key);
  return keys;
}

}  // namespace

void SplitForValidation(const SetUpOptions& options, const std::vector<DataListing>& listings,
                        TrainingSetUp& set_up) {
  const DataChoices& stopped = options.stopped_choices;
  if (!stopped.train.empty()) {
    std::vector<Utterance> train = UtterancesNamed(stopped.train, set_up.train, set_up.valid);
    Require(!train.empty(),
            "{}: found none of the utterances that the stopped run trains on, such as {}",
            listings[0].folder, Quoted(stopped.train[0]));
    set_up.valid = UtterancesNamed(stopped.valid, set_up.valid, set_up.train);
    set_up.train = std::move(train);
  } else if (listings.size() == 1 && options.valid_by == "speaker") {
    HoldOutSpeakers(options.valid_fraction, options.seed, listings[0], set_up);
  } else if (listings.size() == 1) {
    HoldOut(options.valid_fraction, options.seed, set_up);
  }
  set_up.choices.train = KeysOf(set_up.train);
  set_up.choices.valid = KeysOf(set_up.valid);
}

}  // namespace linnet
