#include "linnet/interop/kaldi-features.h"

#include <filesystem>

#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/feat/cmvn.h"
#include "linnet/io/tables/table-reader.h"

namespace linnet {
namespace {

std::string BaseName(const std::string& path) {
  return ToLower(std::filesystem::path(path).filename().native());
}

void RefuseOtherKinds(const TrainingFeatures& features, const std::string& config) {
  const std::initializer_list<std::pair<std::string_view, std::string_view>> archives = {
      {"feats_fmllr", "fMLLR"},
      {"feats_fmmi", "fMMI"},
      {"raw_bnfea", "bottleneck"},
      {"raw_plp", "PLP"}};
  for (const auto& [start, kind] : archives) {
    if (!features.ArchiveName().starts_with(start)) continue;
    throw Error("{}: the network was trained on {} features, which Linnet cannot reproduce",
                features.lines[0].position, kind);
  }
  for (const auto& [start, kind] : {std::pair{"plp", "PLP"}, {"pitch", "pitch"}}) {
    Require(!BaseName(config).starts_with(start),
            "{}: found a config of {} features, which Linnet cannot reproduce", config, kind);
  }
}

/// As the scripts name their archives, or nothing.
std::string TypeOfArchive(const TrainingFeatures& features) {
  for (const std::string type : {"fbank", "mfcc"}) {
    if (features.ArchiveName().starts_with("raw_" + type + "_")) return type;
  }
  return "";
}

/// As recipes name their configs, or nothing.
std::string TypeOfConfig(const std::string& config) {
  const bool is_fbank = BaseName(config).find("fbank") != std::string::npos;
  const bool is_mfcc = BaseName(config).find("mfcc") != std::string::npos;
  if (is_fbank == is_mfcc) return "";
  return is_fbank ? "fbank" : "mfcc";
}

std::string ChooseType(const std::string& given, const std::string& config,
                       const TrainingFeatures& features) {
  if (given != "auto") return given;
  std::string of_archive = TypeOfArchive(features);
  std::string of_config = TypeOfConfig(config);
  if (of_archive.empty()) {
    Require(!of_config.empty(),
            "{}: neither its name nor the folder tells the kind of features; give "
            "--feature-type=fbank or mfcc",
            config);
    LINNET_WARN(
        "The folder does not show how its features were made. They are taken to be plain {}, "
        "without fMLLR or another transform.",
        of_config);
    return of_config;
  }
  Require(of_config.empty() || of_config == of_archive,
          "{}: the network was trained on {} features, but {} is named for {}; --feature-type "
          "settles it",
          features.lines[0].position, of_archive, config, of_config);
  return of_archive;
}

FrontendOptions ReadFeatureConfig(const std::string& config, const std::string& type) {
  FrontendOptions frontend{.type = type};
  Options options;
  frontend.AddFlagsTo(options);
  // Kaldi's flags that do not change the features.
  bool unused_switch = false;
  float unused_number = 0;
  for (const char* flag : {"allow-downsample", "allow-upsample", "debug-mel"})
    options.Add(flag, &unused_switch, "");
  for (const char* flag : {"min-duration", "max-feature-vectors", "channel"})
    options.Add(flag, &unused_number, "");
  options.Parse(std::vector{"--config=" + config});
  AtPosition(config, [&] {
    frontend.Complete(
        [&](std::string_view flag) { return flag == "type" || options.WasGiven(flag); });
    Require(
        !frontend.subtract_mean,
        "found --subtract-mean, which Linnet cannot tell from CMVN by speaker; expected that in "
        "cmvn_opts");
  });
  return frontend;
}

/// Not a command, nor anything else that could keep a reader waiting.
bool IsInPlainFile(const KeyedLine& line) {
  std::error_code error;
  const std::string file = line.rest.substr(0, line.rest.rfind(':'));
  return line.rest.find('|') == std::string::npos && std::filesystem::is_regular_file(file, error);
}

CmvnStats StatsOf(const TrainingFeatures& features, int dim) {
  CmvnStats stats;
  ScriptOpener opener;
  CuMatrix<float> frames(Device::Cpu());
  for (const KeyedLine& line : features.lines) {
    if (!IsInPlainFile(line)) continue;
    opener.Read(line, [&](ValueSource& source) { ReadValue(source, frames); });
    Require(frames.NumRows() == 0 || frames.NumCols() == dim,
            "{}: found features with {} values a frame, but the network takes {}", line.position,
            frames.NumCols(), dim);
    stats.Add(frames);
  }
  return stats;
}

/// Logarithms of energy are far from 0, unless something has centred them.
bool IsCentred(const CmvnStats& stats, int dim) {
  constexpr double kShareOfDeviation = 0.3;
  for (int col = 0; col < dim; ++col) {
    if (std::abs(stats.Mean(col)) > kShareOfDeviation * std::sqrt(stats.Variance(col)))
      return false;
  }
  return true;
}

}  // namespace

TrainingFeatures::TrainingFeatures(const std::string& path) {
  constexpr size_t kMostUtterances = 1000;
  if (path.empty()) return;
  Input input(path);
  while (lines.size() < kMostUtterances) {
    std::optional<KeyedLine> line = ReadKeyedLine(input);
    if (!line) break;
    lines.push_back(std::move(*line));
  }
}

std::string TrainingFeatures::ArchiveName() const {
  return lines.empty() ? "" : BaseName(lines[0].rest);
}

FrontendOptions KaldiFrontend(const std::string& config, const std::string& type,
                              const TrainingFeatures& features, int dim) {
  constexpr int kUsualPitchValues = 3;
  RefuseOtherKinds(features, config);
  Require(!config.empty(),
          "a Kaldi system needs --feature-config: the config that its features were made with, "
          "such as conf/fbank.conf");
  FrontendOptions frontend = ReadFeatureConfig(config, ChooseType(type, config, features));
  if (frontend.Dim() == dim) return frontend;
  const std::string mismatch =
      fmt::format("{} gives {} values a frame as {}, but the network takes {}", config,
                  frontend.Dim(), frontend.type, dim);
  Require(features.ArchiveName().find("_pitch_") == std::string::npos,
          "{}: it was trained with pitch features, which Linnet cannot reproduce", mismatch);
  throw Error("{}. Is it the right config? Linnet cannot reproduce {}.", mismatch,
              dim - frontend.Dim() == kUsualPitchValues ? "pitch features, which add 3"
                                                        : "fMLLR, pitch or i-vectors");
}

void AddTypicalValues(const TrainingFeatures& features, FrontendOptions& frontend) {
  const CmvnStats stats = StatsOf(features, frontend.Dim());
  if (stats.Count() == 0) {
    if (frontend.subtract_mean)
      LINNET_LOG(
          "The training features are gone, so CMVN of live audio has no values to start from");
    return;
  }
  Require(!IsCentred(stats, frontend.Dim()),
          "{}: the training features have a mean near 0, so they are not plain {}. Linnet cannot "
          "reproduce fMLLR or another transform that was applied to them.",
          features.lines[0].position, frontend.type);
  if (!frontend.subtract_mean) return;
  for (int col = 0; col < frontend.Dim(); ++col) {
    frontend.typical_mean.push_back(static_cast<float>(stats.Mean(col)));
    frontend.typical_variance.push_back(static_cast<float>(stats.Variance(col)));
  }
}

}  // namespace linnet
