#include "linnet/model/full/model-writer.h"

#include <algorithm>
#include <cmath>

#include "linnet/io/full/weights-writer.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/model/full/synthetic-voice.h"
#include "linnet/model/model-stream.h"
#include "linnet/model/task.h"
#include "linnet/nnet/file/stored-form.h"

namespace linnet {
namespace {

// Rounding alone moves a deep network's outputs by a tenth, with little loss. Far more means that
// some matrix is unfit for int8, and then it pays to come close.
constexpr double kHarmfulDifference = 0.2;
constexpr double kWantedDifference = 0.05;
constexpr double kSyntheticSeconds = 3;
constexpr double kLongestAudioSeconds = 8;
// Each trial stores and runs the whole model, so a large one's matrices are tried in groups.
constexpr int64_t kBytesInAllTrials = 300 << 20;
constexpr int kFewestGroups = 3;
constexpr int kMostGroups = 32;

/// The options are for the model's own networks. A detector is small, and keeps its floats.
void WriteBlocks(const Model& model, Writer& writer, StoringOptions options) {
  const auto write_network = [&](const Nnet& nnet) {
    WriteNnet(writer, nnet, options);
    options.takes_features = false;
    options.first_number += nnet.NumComponents();
  };
  const auto write_lists = [&] {
    if (!model.symbols.Empty()) model.symbols.Write(writer);
    if (model.hybrid) model.hybrid->Write(writer);
  };
  write_network(model.nnet);
  if (model.frontend) model.frontend->Write(writer);
  TensorSink* const sink = writer.Sink();
  if (sink == nullptr) write_lists();
  if (const auto& decoder = model.decoder)
    decoder->Write(writer, [&] { write_network(decoder->nnet); });
  if (model.transducer) model.transducer->Write(writer, write_network);
  // In a short text, the long lists come after the layers.
  if (sink != nullptr) write_lists();
  if (!model.detector) return;
  if (sink != nullptr) sink->prefix += "detector.";
  writer.WriteTokenLine("<Detector>");
  WriteBlocks(*model.detector, writer, {});
  writer.WriteTokenLine("</Detector>");
}

/// `in_fp16` is asked about each matrix that could be in int8, by its number. Returns their count.
int WriteModel(const Model& model, Output& output, bool binary, Precision precision,
               FunctionRef<bool(int)> in_fp16) {
  int matrices = 0;
  Writer writer(output, binary);
  WriteBlocks(model, writer,
              {.precision = precision, .needs_more_bits = [&] { return in_fp16(matrices++); }});
  return matrices;
}

double RelativeRms(ConstMatrixView error, ConstMatrixView expected) {
  return std::sqrt(SumOfSquares(error) / SumOfSquares(expected));
}

/// That of the median frame. In a large Whisper, rounding changes some of the encoder's frames
/// greatly, with no harm to the words.
double TypicalRelativeRms(ConstMatrixView error, ConstMatrixView expected) {
  std::vector<double> of_frames;
  for (int row = 0; row < error.NumRows(); ++row) {
    const double difference = RelativeRms(error.Rows(row, 1), expected.Rows(row, 1));
    of_frames.push_back(std::isnan(difference) ? 0 : difference);  // A frame of zeros gives 0 / 0.
  }
  const auto middle = of_frames.begin() + std::ssize(of_frames) / 2;
  std::ranges::nth_element(of_frames, middle);
  return *middle;
}

/// Compares what a model gives, once stored, with what it gave before.
class Comparison {
 public:
  Comparison(const Model& model, const Audio& audio) : model_(model) {
    FrontendOptions options = model.CheckedFrontend();
    // Whisper's encoder would spend most of its time, and of the comparison, on padding.
    if (model.decoder) options.least_seconds = 0;
    const Frontend frontend(options);
    Audio start{.rate = audio.rate, .samples = audio.Mono()};
    const auto most_samples = static_cast<size_t>(kLongestAudioSeconds * audio.rate);
    start.samples.resize(std::min(start.samples.size(), most_samples));
    // As it is, and 20 and 40 dB quieter, with the rounding of a 16-bit recording.
    for (const float gain : {1.0F, 0.1F, 0.01F}) {
      Audio quieter = start;
      for (float& sample : quieter.samples) sample = std::round(gain * sample);
      Probe probe{frontend.Features(frontend.Adapt(quieter))};
      probe.expected = OutputsOf(model, probe.features);
      if (AllFinite(probe.expected) && SumOfSquares(probe.expected) > 0)
        probes_.push_back(std::move(probe));
    }
  }

  bool Empty() const { return probes_.empty(); }

  double DifferenceOf(const Output& file) const {
    Input input(file.Text(), "the quantised model");
    const Model stored = Model::ReadForInference(input, Device::Cpu());
    double largest = 0;
    for (const Probe& probe : probes_) {
      CuMatrix<float> error = OutputsOf(stored, probe.features);
      if (!AllFinite(error)) return HUGE_VAL;
      AddScaled(1, error, -1, probe.expected, error);
      const auto measure = model_.decoder ? TypicalRelativeRms : RelativeRms;
      largest = std::max(largest, measure(error, probe.expected));
    }
    return largest;
  }

  double DifferenceWith(FunctionRef<bool(int)> in_fp16) const {
    Output file;
    WriteModel(model_, file, /*binary=*/true, Precision::kInt8, in_fp16);
    return DifferenceOf(file);
  }

 private:
  struct Probe {
    CuMatrix<float> features;
    CuMatrix<float> expected{Device::Cpu()};
  };

  static CuMatrix<float> OutputsOf(const Model& model, ConstMatrixView features) {
    ModelStream stream(model);
    CuMatrix<float> outputs(Device::Cpu());
    const auto keep = [&](ConstMatrixView rows) {
      if (rows.NumRows() > 0) outputs.AppendRows(rows);
    };
    keep(stream.AcceptFeatures(features));
    keep(stream.Finish());
    const Task task = Task::Of(model);
    if (task.kind != Task::Kind::kPlainOutputs && !task.HasDecoder())
      task.ToLogProbabilities(outputs);
    return outputs;
  }

  const Model& model_;
  std::vector<Probe> probes_;
};

/// Spares the groups that do most harm alone, one after another, until the rest do little together.
/// Returns whether each matrix is spared, and updates the report's difference.
std::vector<bool> MatricesToSpare(const Comparison& comparison, int groups,
                                  QuantizationReport& report) {
  const auto group_of = [&](int matrix) { return matrix * groups / report.matrices; };
  std::vector<double> harm(groups);
  for (int group = 0; group < groups; ++group)
    harm[group] = comparison.DifferenceWith([&](int matrix) { return group_of(matrix) != group; });

  std::vector<bool> spared(report.matrices);
  for (int round = 0; round < groups && report.difference > kWantedDifference; ++round) {
    const auto worst = std::ranges::max_element(harm);
    *worst = -1;
    for (int matrix = 0; matrix < report.matrices; ++matrix) {
      if (group_of(matrix) == worst - harm.begin()) spared[matrix] = true;
    }
    report.difference =
        comparison.DifferenceWith([&](int matrix) -> bool { return spared[matrix]; });
  }
  return spared;
}

}  // namespace

QuantizationReport WriteInt8Model(const Model& model, Output& output,
                                  const std::optional<Audio>& audio) {
  Output all_in_int8;
  QuantizationReport report{.matrices = WriteModel(model, all_in_int8, /*binary=*/true,
                                                   Precision::kInt8, [](int) { return false; })};
  if (audio || (model.TakesAudio() && report.matrices > 0)) {
    const auto rate = static_cast<int>(model.CheckedFrontend().sample_frequency);
    const Comparison comparison(model, audio ? *audio : SyntheticVoice(kSyntheticSeconds, rate));
    Require(!audio || !comparison.Empty(), "the model gives no outputs to compare for this audio");
    if (!comparison.Empty()) report.difference = comparison.DifferenceOf(all_in_int8);
    if (report.difference > kHarmfulDifference && report.matrices > 0) {
      const int64_t affordable = kBytesInAllTrials / all_in_int8.Offset();
      const auto groups =
          static_cast<int>(std::clamp<int64_t>(affordable, kFewestGroups, kMostGroups));
      const std::vector<bool> spared =
          MatricesToSpare(comparison, std::min(groups, report.matrices), report);
      report.in_fp16 = static_cast<int>(std::ranges::count(spared, true));
      WriteModel(model, output, /*binary=*/true, Precision::kInt8,
                 [&](int matrix) -> bool { return spared[matrix]; });
      return report;
    }
  }
  output.Write(all_in_int8.Text());
  return report;
}

void WriteInStoredPrecisions(const Model& model, Output& output) {
  Writer writer(output, /*binary=*/true);
  WriteBlocks(model, writer, {.precision = std::nullopt});
}

void WriteTextAndWeights(const Model& model, std::string_view text_path) {
  WeightsWriter weights(text_path);
  Output text;
  Writer writer(text, weights);
  WriteBlocks(model, writer, {.precision = std::nullopt});
  weights.WriteFiles(text.Text());
}

void Model::Write(std::string_view wxfilename, bool binary, Precision precision) const {
  Output output(wxfilename);
  Write(output, binary, precision);
  output.CloseDurably();
}

void Model::Write(Output& output, bool binary, Precision precision) const {
  Require(binary || precision == Precision::kFp32, "weights in {} need a binary file",
          NameOf(precision));
  if (precision == Precision::kInt8) {
    WriteInt8Model(*this, output);
  } else {
    WriteModel(*this, output, binary, precision, [](int) { return false; });
  }
}

}  // namespace linnet
