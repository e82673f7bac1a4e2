#include "linnet/app/features-job.h"

#include "linnet/audio/files/audio-reader.h"
#include "linnet/base/log.h"
#include "linnet/io/tables/table-reader.h"
#include "linnet/io/tables/table-writer.h"
#include "linnet/model/model.h"

namespace linnet {
namespace {

/// Each utterance's own frequency warp, or its speaker's.
class WarpTable {
 public:
  WarpTable(const std::string& warps, const std::string& utt2spk) : warps_(warps) {
    if (!utt2spk.empty()) speakers_ = ReadKeyedLines(TextTableFile(utt2spk));
  }

  float Find(const std::string& key) {
    const KeyedLine* speaker = FindLine(speakers_, key);
    Require(speakers_.empty() || speaker != nullptr, "--utt2spk does not list it");
    const std::string& owner = speaker != nullptr ? speaker->rest : key;
    const float* warp = warps_.Find(owner);
    if (warp == nullptr) throw Error("{} has no warp for '{}'", warps_.Name(), owner);
    return *warp;
  }

 private:
  TableLookup<float> warps_;
  std::vector<KeyedLine> speakers_;
};

}  // namespace

void FeaturesJob::Register(Options& options) {
  options.Add(
      "model", &model_,
      "Use this model's <Frontend>, mixing channels and resampling as nnet-transcribe does");
  frontend_.AddFlagsTo(options);
  options.Add("channel", &channel_, "Channel to use, from 0; -1 expects only one",
              {-1, Options::kAny.high});
  options.Add("min-duration", &min_duration_, "Skip recordings shorter than this many seconds");
  options.Add("allow-downsample", &allow_downsample_, "Resample audio that has a higher rate");
  options.Add("allow-upsample", &allow_upsample_, "Resample audio that has a lower rate");
  options.Add("vtln-map", &vtln_map_, "Table of warp factors, by utterance or by speaker");
  options.Add("utt2spk", &utt2spk_, "Table of each utterance's speaker, for --vtln-map");
  options.Add("write-utt2dur", &write_utt2dur_, "Table to write each utterance's seconds to");
  options.AddChoice("output-format", &output_format_, {"kaldi"}, "Format of the features");
  options.Add("debug-mel", &debug_mel_, "Accepted for Kaldi's configs; no effect");
  options.Add("max-feature-vectors", &max_feature_vectors_,
              "Accepted for Kaldi's configs; no effect");
}

void FeaturesJob::ChooseFrontend(const Options& given) {
  if (model_.empty()) {
    frontend_.Complete(given);
    return;
  }
  for (const FrontendOptions::Setting& setting : frontend_.Settings()) {
    Require(!given.WasGiven(setting.flag),
            "found both --model and --{}, but the model's <Frontend> sets that", setting.flag);
  }
  const Model model = Model::Read(model_, Device::Cpu());
  if (!model.frontend) throw Error("{} has no <Frontend> block", model_);
  frontend_ = *model.frontend;
  allow_downsample_ = allow_upsample_ = true;
}

std::vector<float> FeaturesJob::Samples(const Audio& audio) const {
  const double wanted = frontend_.sample_frequency;
  const bool down = audio.rate > wanted;
  Require(
      audio.rate == wanted || (down ? allow_downsample_ : allow_upsample_),
      "found audio at {0} Hz, expected {1}; give --sample-frequency={0} or --allow-{2}sample=true",
      audio.rate, wanted, down ? "down" : "up");
  if (channel_ < 0 && !model_.empty()) return Resample(audio.Mono(), audio.rate, wanted);
  if (channel_ < 0 && audio.channels > 1)
    LINNET_WARN("Using the first of {} channels; --channel chooses", audio.channels);
  return Resample(audio.Channel(std::max(channel_, 0)), audio.rate, wanted);
}

void FeaturesJob::Run(const Options& given, const std::string& rspecifier,
                      const std::string& wspecifier) {
  ChooseFrontend(given);
  Frontend frontend(frontend_);
  TableReader<Audio> recordings(rspecifier);
  TableWriter features(wspecifier);
  const auto durations =
      write_utt2dur_.empty() ? nullptr : std::make_unique<TableWriter>(write_utt2dur_);
  const auto warps = vtln_map_.empty() ? nullptr : std::make_unique<WarpTable>(vtln_map_, utt2spk_);
  int64_t done = 0;
  int64_t seen = 0;
  for (; recordings.Next(); ++seen) {
    const Audio& audio = recordings.Value();
    if (audio.Seconds() < min_duration_) {
      LINNET_WARN("{}: skipped, as {:.3g} s is under --min-duration", recordings.Where(),
                  audio.Seconds());
      continue;
    }
    const CuMatrix<float> matrix = WithContext(recordings.Where(), [&] {
      if (warps) frontend_.vtln_warp = warps->Find(recordings.Key());
      if (frontend_.vtln_warp != frontend.Settings().vtln_warp) frontend = Frontend(frontend_);
      return frontend.Features(Samples(audio));
    });
    if (matrix.NumRows() == 0)
      LINNET_WARN("{}: the audio is shorter than one frame", recordings.Where());
    features.Write(recordings.Key(), matrix);
    if (durations) durations->Write(recordings.Key(), static_cast<float>(audio.Seconds()));
    ++done;
  }
  Require(done > 0, "{} holds no usable audio", rspecifier);
  features.Close();
  if (durations) durations->Close();
  LINNET_LOG("Wrote the features of {} of the {} recordings", done, seen);
}

}  // namespace linnet
