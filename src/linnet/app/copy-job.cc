#include "linnet/app/copy-job.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "linnet/app/arguments.h"
#include "linnet/audio/files/audio-reader.h"
#include "linnet/base/log.h"
#include "linnet/io/model-name.h"
#include "linnet/model/edit.h"
#include "linnet/model/full/model-writer.h"
#include "linnet/model/full/splicing.h"

namespace linnet {
namespace {

constexpr auto kSplicingFlags =
    std::to_array<std::string_view>({"insert-before", "insert-after", "replace", "delete"});

void LogQuantization(const QuantizationReport& report, bool on_audio) {
  if (report.difference) {
    LINNET_LOG(
        "Of {} large matrices, {} need fp16. The outputs differ by {:.1f}% (RMS), on loud and "
        "quiet {}",
        report.matrices, report.in_fp16, 100 * *report.difference,
        on_audio ? "audio" : "synthetic speech");
  } else if (report.matrices > 0) {
    LINNET_LOG("The effect of int8 is not measured, as the model gives no outputs for audio");
  }
}

}  // namespace

void CopyJob::Register(Options& options) {
  options.Add("binary", &binary_, "Write the model in binary");
  options.AddChoice("weights", &weights_, {"inside", "separate"},
                    "With separate, write a short text, and a .safetensors file beside it");
  options.AddChoice("precision", &precision_, {"fp32", "fp16", "int8"},
                    "Precision to store the large matrices in (quantisation). If it is not given, "
                    "parting or joining text and weights changes none");
  options.Add("calibration-audio", &calibration_audio_,
              "For int8: a recording on which to find the matrices that need more bits");
  options.Add("insert-before", &insert_before_,
              "Put new components before these, such as 3, 1-4,6 or 'encoder.layers.*'");
  options.Add("insert-after", &insert_after_, "Put new components after these");
  options.Add("replace", &replace_, "Put new components in the place of these");
  options.Add("with", &with_,
              "The new components: a prototype's lines, parted by semicolons, or the file of a "
              "prototype or a model");
  options.Add("seed", &seed_, "Seed for the new components' first values");
  options.Add("delete", &delete_, "Take these components out");
  options.Add("keep-names", &keep_names_, "Keep the components' names, which Kaldi cannot read");
  options.Add("from-parallel-component", &branch_,
              "Keep only branch N of the first <ParallelComponent>, or C:N of component C");
  options.Add("remove-first-components", &remove_first_, "Remove this many from the start",
              Options::kNotNegative);
  options.Add("remove-last-components", &remove_last_, "Remove this many from the end",
              Options::kNotNegative);
  options.Add("remove-first-layers", &remove_first_, "Old name of --remove-first-components",
              Options::kNotNegative);
  options.Add("remove-last-layers", &remove_last_, "Old name of --remove-last-components",
              Options::kNotNegative);
  options.Add("dropout-rate", &dropout_rate_, "Set the rate of every <Dropout>; -1 keeps them");
}

void CopyJob::RefuseRepeatedEdits(std::span<char* const> words) {
  for (const std::string_view flag : kSplicingFlags) {
    const auto times = std::ranges::count_if(
        words, [&](std::string_view word) { return word.starts_with(fmt::format("--{}=", flag)); });
    Require(times <= 1, "found --{} {} times, expected one list with commas", flag, times);
  }
}

void CopyJob::RequireFlagsAgree(const Options& options) const {
  const bool separates = weights_ == "separate";
  Require(!separates || !binary_ || !options.WasGiven("binary"),
          "found --binary=true with --weights=separate, which writes text");
  Require(calibration_audio_.empty() || (precision_ == "int8" && (binary_ || separates)),
          "--calibration-audio needs --precision=int8 and a binary file");
  const auto splices = std::ranges::count_if(
      kSplicingFlags, [&](std::string_view flag) { return options.WasGiven(flag); });
  Require(splices <= 1,
          "found several of --insert-before, --insert-after, --replace and --delete, expected one; "
          "pipe one nnet-copy into the next");
  const bool adds = splices == 1 && !options.WasGiven("delete");
  Require(!adds || !with_.empty(), "--with is missing, which gives the new components");
  Require(adds || with_.empty(), "--with needs --insert-before, --insert-after or --replace");
}

void CopyJob::Edit(const Options& options, Model& model) const {
  const auto splice = [&](std::string_view flag, const std::string& list, Placing placing) {
    if (!options.WasGiven(flag)) return;
    NewComponents added;
    if (!with_.empty()) added = WithContext("--with", [&] { return NewComponents(with_, seed_); });
    WithContext(fmt::format("--{}", flag),
                [&] { Splice(model, SelectRuns(model, list), placing, std::move(added)); });
  };
  splice("insert-before", insert_before_, Placing::kBefore);
  splice("insert-after", insert_after_, Placing::kAfter);
  splice("replace", replace_, Placing::kInstead);
  splice("delete", delete_, Placing::kInstead);

  Nnet& nnet = model.nnet;
  if (!branch_.empty())
    nnet = WithContext("--from-parallel-component", [&] { return ParallelBranch(nnet, branch_); });
  nnet.Remove(0, remove_first_);
  nnet.Remove(nnet.NumComponents() - remove_last_, remove_last_);
  for (Nnet* network : model.Networks()) {
    if (dropout_rate_ != -1) SetDropoutRate(*network, dropout_rate_);
    if (!keep_names_)
      network->ForEachComponent([](Component& component) { component.SetName(""); });
  }
}

void CopyJob::WriteOneFile(const Model& model, bool binary, Output& output) const {
  if (!binary || precision_ != "int8") {
    model.Write(output, binary, ParsePrecision(precision_));
    return;
  }
  std::optional<Audio> audio;
  if (!calibration_audio_.empty()) audio = ReadAudioFile(calibration_audio_);
  LogQuantization(WriteInt8Model(model, output, audio), audio.has_value());
}

void CopyJob::WritePair(Model model, bool converts, const std::string& path) const {
  if (converts) {
    Output converted;
    WriteOneFile(model, /*binary=*/true, converted);
    Input input(converted.Text(), "the converted model");
    model = ModelFile::ReadStored(input).model;
  }
  WriteTextAndWeights(model, path);
}

void CopyJob::Run(const Options& options, const std::string& from, const std::string& to) const {
  RequireFlagsAgree(options);
  Input input(ModelPath(from));
  ModelFile file = ModelFile::ReadStored(input);
  Edit(options, file.model);
  const bool converts = options.WasGiven("precision");
  std::error_code error;
  const bool edits_text_in_place = !file.weights_path.empty() && !options.WasGiven("weights") &&
                                   !options.WasGiven("binary") &&
                                   std::filesystem::equivalent(from, to, error);
  if (weights_ == "separate" || edits_text_in_place) {
    WritePair(std::move(file.model), converts, to);
  } else {
    RefuseReplacing(file.weights_path, to);
    Output output(to);
    if (!file.weights_path.empty() && binary_ && !converts) {
      WriteInStoredPrecisions(file.model, output);
    } else {
      WriteOneFile(file.model, binary_, output);
    }
    output.CloseDurably();
  }
  LINNET_LOG("Wrote {}", to);
}

}  // namespace linnet
