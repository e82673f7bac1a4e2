// Measures a session's delays and errors on live audio, against the words of the whole recording.
//
//   measure-live MODEL AUDIO...
//
// The files are joined with pauses, and fed in chunks of 20 ms. The clock is simulated: it jumps
// over the waits, and counts the work. The two texts go to live.txt and whole.txt, for nnet-score.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <random>

#include "linnet/api/recognizer.h"
#include "linnet/audio/files/audio-reader.h"
#include "linnet/audio/resampler.h"
#include "linnet/base/letter-case.h"
#include "linnet/base/unicode.h"
#include "linnet/decode/search.h"

namespace linnet {
namespace {

constexpr double kPauseSeconds = 1.5;

struct SpokenWord {
  Word word;
  std::string plain;
  bool ends_speech = false;
  // By the clock, or 0.
  double shown = 0;
  double final = 0;
};

std::string Plain(const Word& word) { return FoldCase(DropPunctuation(word.text)); }

std::vector<float> Joined(std::span<char*> files, int rate) {
  std::vector<float> joined;
  std::mt19937 generator(rate);
  std::normal_distribution<float> hiss(0, 3e-4F);
  for (const char* file : files) {
    const Audio audio = ReadAudioFile(file);
    for (const float sample : Resample(audio.Channel(0), audio.rate, rate))
      joined.push_back(sample / Audio::kFullScale);
    // Digital silence is no microphone's.
    for (int count = 0; count < kPauseSeconds * rate; ++count) joined.push_back(hiss(generator));
  }
  return joined;
}

std::vector<Word> WordsOf(const std::vector<Result>& results) {
  std::vector<Word> words;
  for (const Result& result : results)
    words.insert(words.end(), result.words.begin(), result.words.end());
  return words;
}

std::vector<SpokenWord> WholeRecording(const Recognizer& recognizer,
                                       std::span<const float> samples) {
  Session session(recognizer);
  session.Accept(samples);
  session.Finish();
  const std::vector<Word> words = WordsOf(session.TakeResults());
  std::ofstream("whole.txt") << "all " << TextOf(words) << "\n";
  std::vector<SpokenWord> spoken;
  for (const Word& word : words) {
    if (!spoken.empty())
      spoken.back().ends_speech = word.start - spoken.back().word.end > kPauseSeconds;
    spoken.push_back({word, Plain(word)});
  }
  return spoken;
}

/// Gives this time to the spoken words that are among those heard, and have none yet.
void Stamp(const std::vector<Word>& heard, double time, double SpokenWord::* field,
           std::vector<SpokenWord>& spoken) {
  constexpr double kNearSeconds = 0.5;
  for (const Word& word : heard) {
    auto near = std::ranges::lower_bound(spoken, word.start - kNearSeconds, {},
                                         [](const SpokenWord& each) { return each.word.start; });
    for (; near != spoken.end() && near->word.start < word.start + kNearSeconds; ++near) {
      if ((*near).*field == 0 && near->plain == Plain(word)) (*near).*field = time;
    }
  }
}

void PrintDelays(std::string_view name, std::vector<double> delays) {
  if (delays.empty()) return;
  std::ranges::sort(delays);
  fmt::print("{}: median {:.2f} s, nine in ten {:.2f} s, of {}\n", name, delays[delays.size() / 2],
             delays[delays.size() * 9 / 10], delays.size());
}

void Report(std::span<const SpokenWord> spoken) {
  std::vector<double> shown;
  std::vector<double> final;
  for (const SpokenWord& each : spoken) {
    if (each.shown > 0) shown.push_back(each.shown - each.word.end);
    if (each.ends_speech && each.final > 0) final.push_back(each.final - each.word.end);
  }
  PrintDelays("a word shows after its end", shown);
  PrintDelays("a result comes after the end of speech", final);
}

void Measure(const std::string& model, std::span<char*> files) {
  const Recognizer recognizer = Recognizer::Load(model);
  const int rate = recognizer.SampleRate();
  const std::vector<float> samples = Joined(files, rate);
  std::vector<SpokenWord> spoken = WholeRecording(recognizer, samples);
  Session session(recognizer);
  std::vector<Word> live;
  double now = 0;
  const auto chunk = static_cast<size_t>(rate / 50);
  for (size_t first = 0; first < samples.size(); first += chunk) {
    const size_t end = std::min(first + chunk, samples.size());
    const auto start = std::chrono::steady_clock::now();
    session.Accept(std::span(samples).subspan(first, end - first));
    const Result partial = session.Partial();
    if (end == samples.size()) session.Finish();
    const std::vector<Word> final = WordsOf(session.TakeResults());
    const std::chrono::duration<double> work = std::chrono::steady_clock::now() - start;
    now = std::max(now, static_cast<double>(end) / rate) + work.count();
    Stamp(partial.words, now, &SpokenWord::shown, spoken);
    Stamp(final, now, &SpokenWord::shown, spoken);
    Stamp(final, now, &SpokenWord::final, spoken);
    live.insert(live.end(), final.begin(), final.end());
  }
  std::ofstream("live.txt") << "all " << TextOf(live) << "\n";
  Report(spoken);
  fmt::print("in the last quarter alone:\n");
  Report(std::span(spoken).subspan(spoken.size() * 3 / 4));
}

}  // namespace
}  // namespace linnet

int main(int argc, char** argv) try {
  linnet::Require(argc >= 3, "Usage: measure-live MODEL AUDIO...");
  linnet::Measure(argv[1], std::span(argv + 2, argc - 2));
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
