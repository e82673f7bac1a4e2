#pragma once

#include <cmath>
#include <functional>

#include "linnet/decode/decoder-stream.h"
#include "linnet/decode/live-windows.h"
#include "linnet/decode/piece-stream.h"
#include "linnet/decode/search-plan.h"
#include "linnet/decode/wake-word-locator.h"
#include "linnet/model/windowed-stream.h"

namespace linnet {

/// Takes one recording in chunks to its words, through any voice detector, windows and search. It
/// is the one path from audio to text, under every program and interface.
class WordStream {
 public:
  /// Makes the search for an utterance that starts this many seconds into the recording.
  using SearchMaker = std::function<std::unique_ptr<Search>(double)>;

  /// The plan must outlive this. If `make_search` is given, it stands in for the plan's search.
  explicit WordStream(const SearchPlan& plan, SearchMaker make_search = {});

  /// Drops the recording that is under way, and keeps the memory.
  void Reset();
  /// Throws if the next chunk cannot have this rate, and changes nothing. Returns it in Hz.
  double CheckedRate(double rate) const;
  /// Shows a hybrid model the next recording beforehand, in chunks as for Accept. Its features are
  /// then normalised by all of it, and its search does not hurry. Other models ignore this.
  void Preview(std::span<const float> samples, double rate);
  /// In place of that, where the plan has its own CMVN: the statistics of the recording's speaker.
  void UseCmvn(const CmvnStats& stats) { cmvn_->UseMeasured(stats); }
  /// One channel on Audio's scale, at one rate throughout; 0 is the model's.
  void Accept(std::span<const float> samples, double rate);
  /// The same for several streams of one plan, with their networks' steps batched.
  static void AcceptTogether(std::span<WordStream* const> streams,
                             std::span<const std::span<const float>> samples, double rate);
  /// In place of Accept and Finish, for a caller that takes the whole recording through the network
  /// itself: see SearchPlan::TakesWhole.
  void AcceptOutputs(ConstMatrixView outputs, bool last);
  /// Makes the rest final. The next chunk starts another recording.
  void Finish();

  std::vector<Word> TakeFinal();
  /// With a grammar: those whose words TakeFinal has given, and those without a match.
  std::vector<Sentence> TakeSentences() { return std::exchange(sentences_, {}); }
  /// After ExpectLiveAudio, a model that needs whole windows runs again over the latest audio, as
  /// often as the machine can keep up with. That gives it partial words, and final ones sooner.
  void Update();
  /// The likeliest words after those that were taken. It calls Update.
  std::vector<Word> Partial();
  /// How the next word surely starts, if it has a text.
  Word Begun() const;
  /// After Finish, where the N best were asked for. The best comes first.
  std::vector<Hypothesis> Alternatives() const {
    return search_ ? search_->Alternatives() : std::vector<Hypothesis>();
  }
  /// No word that is not yet final begins before this time, by the best reading.
  double QuietUntil() const;

  /// For later recordings: a pause ends a grammar's sentence, and a graph's search makes its words
  /// final sooner.
  void ExpectLiveAudio(bool is_live = true) { is_live_ = is_live; }

  // These are for a model with a <Decoder>, and do nothing for others.

  /// From now on, windows wait until a batch is full or DecodeTogether is called, even after
  /// Finish. The search must outlive this, and several streams may share it.
  void DeferDecoding(TokenSearch& search) { shared_search_ = &search; }
  static void DecodeTogether(std::span<WordStream* const> streams);
  int NumWaitingWindows() const { return decoder_ ? decoder_->NumWaiting() : 0; }
  /// The code of the language that was given or heard, or nothing.
  std::string LanguageCode() const { return decoder_ ? decoder_->Language() : ""; }

 private:
  /// Leaves a decoder's last windows waiting.
  void AcceptInPieces(std::span<const float> samples, double rate);
  void StartDecoder(const DecoderPlan& plan);
  TokenSearch& GetTokenSearch();
  void DecodeUnlessDeferred();
  void Begin(double rate);
  void ForgetRecording();
  void StartUtterance(double offset);
  void EndSearch();
  void Recognize(std::span<const float> samples);
  void RecognizeSilence(double seconds);
  ConstMatrixView RunWindows(std::span<const float> samples, bool last);
  void RunNetwork(std::span<const float> samples);
  void EndUtterance();
  void CollectWords();
  /// Takes the times of the silence around the utterance off a word.
  void KeepInside(Word& word) const;
  /// Recognises the speech that the voice detector has found so far.
  void FollowVad();
  void RecognizeSegment(const Word& segment);
  int64_t SampleAt(double seconds) const { return std::llround(seconds * rate_); }

  const SearchPlan& plan_;
  const Model& model_;
  SearchMaker make_search_;
  std::unique_ptr<CmvnStream> cmvn_;  // If the plan has its own.
  double preview_rate_ = 0;           // 0 unless the recording has had a preview.
  ModelStream stream_{model_, cmvn_.get()};
  std::unique_ptr<WindowedStream> windows_;
  std::unique_ptr<LiveWindows> live_windows_;
  std::unique_ptr<PieceStream> pieces_;  // For a transducer, in place of those and the search.
  std::unique_ptr<Search> search_;
  double rate_ = 0;  // 0 between recordings.
  bool in_utterance_ = false;
  std::optional<WakeWordLocator> locator_;
  // Of the utterance, in the recording.
  double start_ = 0;
  double end_ = 0;
  std::vector<Word> final_words_;
  std::vector<Sentence> sentences_;

  std::unique_ptr<ModelStream> vad_;
  std::unique_ptr<Search> vad_search_;
  SampleQueue waiting_;  // Samples that may yet turn out to be speech.

  std::unique_ptr<DecoderStream> decoder_;
  std::unique_ptr<TokenSearch> own_search_;
  TokenSearch* shared_search_ = nullptr;
  bool is_live_ = false;
};

}  // namespace linnet
