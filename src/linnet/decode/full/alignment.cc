#include "linnet/decode/alignment.h"

#include <algorithm>
#include <cmath>

#include "linnet/base/log.h"
#include "linnet/base/script.h"
#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/decode/full/trellis.h"

namespace linnet {
namespace {

/// The words of a text. In a script without spaces, each character is one.
std::vector<Word> WordsIn(std::string_view transcript) {
  std::vector<Word> words;
  for (const std::string& spaced : Split(NormalizeText(transcript))) {
    words.emplace_back();
    for (const std::string& character : SplitCharacters(spaced)) {
      if (!words.back().text.empty() && StartsUnspacedCharacter(character))
        words.push_back({.joined = true});
      words.back().text += character;
    }
  }
  return words;
}

std::string WithoutAccents(const std::string& word) {
  std::string plain;
  for (const std::string& character : SplitCharacters(word))
    plain += SplitCharacters(Decompose(character))[0];
  return plain;
}

/// In another case, or without its punctuation and accents, if need be. Empty if it still cannot be
/// spelt.
std::vector<int> SpellLeniently(const Symbols& symbols, const std::string& word) {
  for (const std::string& form :
       {word, DropPunctuation(word), WithoutAccents(DropPunctuation(word))}) {
    try {
      return symbols.Encode(symbols.InKnownCase(form));
    } catch (const Error&) {
      continue;
    }
  }
  return {};
}

/// Before, between and after the words lies a filler, which takes any speech at a cost. So speech
/// that the text lacks draws no word to itself. A path may also skip words at a cost, so text that
/// the audio lacks pushes no word from its place.
class Alignment final : public Search {
 public:
  Alignment(const Symbols& symbols, std::string_view transcript, AlignmentOptions options,
            FrameTimes times)
      : Search(times),
        symbols_(symbols),
        options_(std::move(options)),
        outputs_{symbols.Blank(), symbols.Blank()} {
    AddState({.column = kBlankColumn, .is_boundary = true});
    for (Word& word : WordsIn(transcript)) {
      const std::vector<int> spelling = SpellLeniently(symbols, word.text);
      if (!spelling.empty()) {
        AddWord(std::move(word), spelling);
      } else if (!options_.by_symbol) {
        pieces_.push_back({.word = std::move(word), .is_spelt = false});
      }
    }
    AddFiller(/*is_expected=*/true);
    const auto lacks_spelling = [](const Piece& piece) {
      return !piece.is_spelt && !DropPunctuation(piece.word.text).empty();
    };
    const auto unspelt = std::ranges::find_if(pieces_, lacks_spelling);
    if (labels_ == 0 && unspelt != pieces_.end())
      throw Error("the model can spell no word of the transcript, such as {}",
                  Quoted(unspelt->word.text));
  }

  void Finish() override {
    const std::vector<int64_t> path = frame_ >= labels_ + repeats_
                                          ? BestPath(log_probs_, Columns(), states_, kSkipCost)
                                          : std::vector<int64_t>();
    Require(!path.empty() || labels_ == 0,
            "the transcript's {} symbols do not fit into the audio's {} frames", labels_, frame_);
    MeasurePieces(path);
    PlaceUnheardWords(path);
    for (Piece& piece : pieces_) {
      piece.word.start = times_.At(piece.first_frame);
      piece.word.end = times_.At(piece.end_frame);
      if (piece.frames > 0) piece.word.confidence = std::exp(piece.log_prob / piece.frames);
      final_words_.push_back(piece.word);
    }
    WarnOfMissingText();
  }

 private:
  static constexpr int kBlankColumn = 0;
  static constexpr int kFillerColumn = 1;
  static constexpr int kNoPiece = -1;
  // In log-probability. With the first, a word's own speech suits it better than it does a filler.
  // With the second, a short word does not leave its neighbours for a likeness in other speech.
  static constexpr float kFillerCostPerSymbol = 1;
  static constexpr float kFillerEntryCost = 12;
  // A symbol has two states. To skip it costs more than a weak model's doubt of one that is said,
  // and less than forcing it on other speech.
  static constexpr SkipCost kSkipCost = {.once = 12, .per_state = 4};

  /// What gets a time: a word, or a symbol.
  struct Piece {
    Word word;
    bool is_spelt = true;
    int64_t first_frame = 0;
    int64_t end_frame = 0;
    double log_prob = 0;  // Of its frames that are not blank.
    double frames = 0;

    bool IsOnPath() const { return frames > 0; }
  };

  int Columns() const { return static_cast<int>(outputs_.size()); }

  int ColumnOf(int symbol) {
    const auto column = static_cast<int>(std::ranges::find(outputs_, symbol) - outputs_.begin());
    if (column == Columns()) outputs_.push_back(symbol);
    return column;
  }

  void AddState(const TrellisState& state, int piece = kNoPiece) {
    states_.push_back(state);
    piece_of_state_.push_back(piece);
  }

  /// A path may come to it from the blank before it, or from the label before that.
  void AddFiller(bool is_expected) {
    AddState({kFillerColumn, 2, is_expected ? 0 : kFillerEntryCost});
  }

  /// With the blank after it.
  void AddLabel(int symbol, int piece) {
    const bool follows_filler = states_.back().column == kFillerColumn;
    const bool may_skip_blank = labels_ > 0 && symbol != latest_label_;
    AddState({ColumnOf(symbol), 1 + (follows_filler ? 1 : 0) + (may_skip_blank ? 1 : 0)}, piece);
    AddState({kBlankColumn});
    if (symbol == latest_label_) ++repeats_;
    latest_label_ = symbol;
    ++labels_;
  }

  void AddWord(Word word, const std::vector<int>& spelling) {
    const std::optional<int> space = symbols_.Find(Symbols::kSpace);
    if (space && labels_ > 0 && !word.joined) AddLabel(*space, kNoPiece);
    // A number is said, though the model cannot spell it.
    AddFiller(/*is_expected=*/labels_ == 0 || (!pieces_.empty() && !pieces_.back().is_spelt));
    if (!options_.by_symbol) pieces_.push_back({std::move(word)});
    for (const int symbol : spelling) {
      if (options_.by_symbol) pieces_.push_back({{symbols_.Names()[symbol]}});
      AddLabel(symbol, static_cast<int>(pieces_.size()) - 1);
    }
    states_.back().is_boundary = true;
  }

  void Advance(std::span<const float> log_probs) override {
    const size_t first = log_probs_.size();
    for (const int output : outputs_) log_probs_.push_back(log_probs[output]);
    float& filler = log_probs_[first + kFillerColumn];
    filler = std::max(filler, std::ranges::max(log_probs) - kFillerCostPerSymbol);
  }

  float LogProbAt(int64_t frame, int column) const {
    return log_probs_[frame * Columns() + column];
  }

  void MeasurePieces(const std::vector<int64_t>& path) {
    for (int64_t frame = 0; frame < std::ssize(path); ++frame) {
      const int index = piece_of_state_[path[frame]];
      if (index == kNoPiece) continue;
      Piece& piece = pieces_[index];
      if (piece.frames == 0) piece.first_frame = frame;
      piece.end_frame = frame + 1;
      piece.log_prob += LogProbAt(frame, states_[path[frame]].column);
      ++piece.frames;
    }
  }

  /// Each run of unspelt or skipped words shares the speech that the filler has taken between its
  /// neighbours.
  void PlaceUnheardWords(const std::vector<int64_t>& path) {
    const auto is_speech = [&](int64_t frame) {
      return states_[path[frame]].column == kFillerColumn &&
             LogProbAt(frame, kFillerColumn) > LogProbAt(frame, kBlankColumn);
    };
    for (auto run = pieces_.begin(); run != pieces_.end();) {
      const auto run_end = std::ranges::find(run, pieces_.end(), true, &Piece::IsOnPath);
      const bool is_first = run == pieces_.begin();
      const int64_t earliest = is_first ? 0 : std::prev(run)->end_frame;
      const int64_t latest = run_end != pieces_.end() ? run_end->first_frame : std::ssize(path);
      int64_t first = earliest;
      int64_t end = latest;
      while (first < end && !is_speech(first)) ++first;
      while (first < end && !is_speech(end - 1)) --end;
      const bool has_skipped = std::ranges::any_of(run, run_end, &Piece::is_spelt);
      if (has_skipped && end - first < LengthOf({run, run_end})) {
        // That is too little speech for them, so they share the pause.
        first = earliest;
        end = latest;
      } else if (first == end && !is_first) {
        // A mark that is not said stays with the word before it.
        first = end = earliest;
      }
      // They take no more than it takes to say them, beside the nearer neighbour.
      const int64_t most = MostFramesFor({run, run_end});
      const bool is_last = run_end == pieces_.end();
      if (is_last || (!is_first && first - earliest <= latest - end)) {
        end = std::min(end, first + most);
      } else {
        first = std::max(first, end - most);
      }
      Share({run, run_end}, first, end);
      run = std::ranges::find(run_end, pieces_.end(), false, &Piece::IsOnPath);
    }
  }

  static int64_t LengthOf(std::span<const Piece> pieces) {
    int64_t total = 0;
    for (const Piece& piece : pieces) total += std::ssize(piece.word.text);
    return total;
  }

  int64_t MostFramesFor(std::span<const Piece> pieces) const {
    constexpr double kSecondsPerCharacter = 0.7;  // A digit may be said as "seven hundred".
    return LengthOf(pieces) * std::llround(std::ceil(kSecondsPerCharacter / times_.SecondsIn(1)));
  }

  /// By the length of their texts.
  static void Share(std::span<Piece> pieces, int64_t first, int64_t end) {
    const int64_t total = LengthOf(pieces);
    for (int64_t before = 0; Piece & piece : pieces) {
      piece.first_frame = first + (end - first) * before / total;
      before += std::ssize(piece.word.text);
      piece.end_frame = first + (end - first) * before / total;
    }
  }

  /// One unlikely word may be a rare name. Several in a row were not said.
  void WarnOfMissingText() const {
    constexpr double kLeastConfidence = 0.2;
    constexpr int64_t kFewestInRow = 3;
    std::vector<Word> spelt;
    for (const Piece& piece : pieces_) {
      if (piece.is_spelt) spelt.push_back(piece.word);
    }
    const auto is_unlikely = [](const Word& word) { return word.confidence < kLeastConfidence; };
    for (auto first = std::ranges::find_if(spelt, is_unlikely); first != spelt.end();) {
      const auto end = std::find_if_not(first, spelt.end(), is_unlikely);
      if (end - first >= std::min<int64_t>(kFewestInRow, std::ssize(spelt))) {
        LINNET_WARN("{}: the audio seems to lack the text {}, which is put at {:.2f} to {:.2f} s",
                    options_.name, Quoted(TextOf({first, end})), first->start, std::prev(end)->end);
      }
      first = std::find_if(end, spelt.end(), is_unlikely);
    }
  }

  const Symbols& symbols_;
  AlignmentOptions options_;
  std::vector<int> outputs_;  // The network's output for each column.
  std::vector<float> log_probs_;
  std::vector<Piece> pieces_;
  std::vector<TrellisState> states_;
  std::vector<int> piece_of_state_;
  int64_t labels_ = 0;
  int64_t repeats_ = 0;  // Labels that need a blank before them.
  int latest_label_ = -1;
};

}  // namespace

std::unique_ptr<Search> NewAlignment(const Symbols& symbols, std::string_view transcript,
                                     AlignmentOptions options, FrameTimes times) {
  return std::make_unique<Alignment>(symbols, transcript, std::move(options), times);
}

}  // namespace linnet
