#include "linnet/app/bench/model-benchmark.h"

#include <sys/resource.h>

#include <numeric>

#include "linnet/app/bench/benchmark.h"
#include "linnet/app/model-trial.h"
#include "linnet/model/info.h"
#include "linnet/model/model-stream.h"
#include "linnet/nnet/run/nnet-pass.h"

namespace linnet {
namespace {

std::vector<float> Noise(int64_t count, float deviation) {
  Random random(0);
  std::vector<float> values(count);
  for (float& value : values) value = deviation * random.Gaussian();
  return values;
}

/// An utterance of noise: audio if the model has a front end, and otherwise features.
class Trial {
 public:
  Trial(const Model& model, double seconds) : model_(model), pass_(model.nnet) {
    constexpr float kSpeechLevel = Audio::kFullScale / 10;
    if (model.frontend) {
      frontend_ = std::make_unique<Frontend>(model.CheckedFrontend());
      units_per_second_ = model.frontend->sample_frequency;
      samples_ = Noise(UnitsIn(seconds), kSpeechLevel);
      features_ = frontend_->Features(samples_);
    } else {
      const int dim = model.nnet.InputDim();
      const std::vector<float> values = Noise(int64_t{UnitsIn(seconds)} * dim, 1);
      features_.Assign(ViewOf(values).Reshaped(UnitsIn(seconds), dim));
    }
    Require(model.nnet.GetFrameMap().Rows(features_.NumRows()) > 0,
            "{} s are too short for this model to give any output; raise --seconds", seconds);
    layout_ = SequenceLayout::Single(features_.NumRows());
  }

  double FrontendSeconds() {
    if (!frontend_) return 0;
    return BestSecondsOf([&] { features_ = frontend_->Features(samples_); });
  }

  double NetworkSeconds() {
    return BestSecondsOf([&] { outputs_.Assign(pass_.Forward(features_, layout_)); });
  }

  /// Each component's share of the network's time.
  std::vector<double> Shares() {
    std::vector<double> shares(model_.nnet.NumComponents());
    pass_.TimeComponents(shares);
    NetworkSeconds();
    pass_.TimeComponents({});
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (double& share : shares) share = total > 0 ? share / total : 0;
    return shares;
  }

  double LiveSeconds(double chunk_seconds) {
    const int chunk = UnitsIn(chunk_seconds);
    const int total = frontend_ ? static_cast<int>(samples_.size()) : features_.NumRows();
    ModelStream stream(model_);
    return BestSecondsOf([&] {
      for (int first = 0; first < total; first += chunk) {
        const int count = std::min(chunk, total - first);
        if (frontend_) {
          stream.AcceptAudio(std::span(samples_).subspan(first, count), 0);
        } else {
          stream.AcceptFeatures(features_.View().Rows(first, count));
        }
      }
      stream.Finish();
    });
  }

 private:
  /// Samples or frames.
  int UnitsIn(double seconds) const {
    const double units = std::max(std::round(seconds * units_per_second_), 1.0);
    Require(units <= 1 << 30, "{} s are too long for one utterance at this model's rate", seconds);
    return static_cast<int>(units);
  }

  const Model& model_;
  NnetPass pass_;
  std::unique_ptr<Frontend> frontend_;
  double units_per_second_ = 1 / FrontendOptions().RowSeconds();
  std::vector<float> samples_;
  CuMatrix<float> features_{Device::Cpu()};
  CuMatrix<float> outputs_{Device::Cpu()};
  SequenceLayout layout_;
};

double PeakMegabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
}

}  // namespace

void ModelBenchmark::Register(Options& options) {
  options.Add("model", &model, "Time this model on noise, in place of the workloads");
  options.Add("seconds", &seconds, "Length of the utterance for --model", {0.01, 3600});
  options.Add("chunk-seconds", &chunk_seconds, "Length of each live chunk for --model",
              {0.001, 3600});
}

std::string ModelBenchmark::Run() const {
  Model loaded = ReadTriedModelForInference(model);
  Nnet& nnet = loaded.nnet;
  Require(!nnet.Empty(), "{} has no components", model);
  std::string report = fmt::format("{} parameters on {}; {:g} s of {}\n", CountParameters(nnet),
                                   nnet.GetDevice().Name(), seconds,
                                   loaded.frontend ? "audio" : "features, taken as 10 ms each");
  Trial trial = AtPosition(model, [&] { return Trial(loaded, seconds); });

  const double frontend = trial.FrontendSeconds();
  const double network = trial.NetworkSeconds();
  const double whole = frontend + network;
  report += fmt::format("whole   {:9.1f} times real time\n", seconds / whole);
  if (nnet.GetContext().whole || (loaded.frontend && loaded.frontend->NeedsWholeUtterance())) {
    report += "live    no output comes before the utterance ends; nnet-info says why\n";
  } else {
    report += fmt::format("live    {:9.1f} times real time, in chunks of {:g} s\n",
                          seconds / trial.LiveSeconds(chunk_seconds), chunk_seconds);
  }
  report += fmt::format("memory  {:9.1f} MB at most, for this whole program{}\n", PeakMegabytes(),
                        nnet.GetDevice().IsGpu() ? ", without the GPU's own" : "");

  report +=
      "\nShares of the whole utterance's time. One that is not listed takes none of its own.\n";
  if (loaded.frontend) report += fmt::format("{:5.1f}%  front end\n", 100 * frontend / whole);
  for (int index = 0; const double share : trial.Shares()) {
    if (share > 0) {
      report += fmt::format("{:5.1f}%  {}\n", 100 * share * network / whole,
                            ComponentLabel(index, nnet.GetComponent(index).Marker()));
    }
    ++index;
  }
  return report;
}

}  // namespace linnet
