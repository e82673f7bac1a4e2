#include "linnet/interop/kaldi-system.h"

#include <filesystem>

#include "linnet/base/text.h"
#include "linnet/hmm/name-table.h"
#include "linnet/hmm/transition-model.h"
#include "linnet/interop/kaldi-features.h"
#include "linnet/io/matrix-io.h"
#include "linnet/model/edit.h"
#include "linnet/nnet/new-component.h"

namespace linnet {
namespace {

class SystemFolder {
 public:
  explicit SystemFolder(std::string path) : path_(std::move(path)) {}

  std::string PathOf(std::string_view file) const { return std::filesystem::path(path_) / file; }

  bool Has(std::string_view file) const {
    std::error_code error;
    return std::filesystem::exists(std::filesystem::symlink_status(PathOf(file), error));
  }

  /// Reads a file of flags, or else the one value that older scripts kept in a file named for its
  /// flag. Returns whether there were any, since the scripts skip a step that has none.
  bool ReadFlags(std::string_view file, std::string_view old_file, Options& options) const {
    const bool is_old = !Has(file);
    if (is_old && !Has(old_file)) return false;
    const std::string path = PathOf(is_old ? old_file : file);
    Input input(path);
    input.TrySkip(kByteOrderMark);
    const std::string text = input.ReadUpTo(kLongestToken);
    const std::vector<std::string> flags =
        is_old ? std::vector{fmt::format("--{}={}", old_file, Trim(text))} : Split(text);
    AtPosition(path, [&] {
      const std::vector<std::string> others = options.Parse(flags);
      if (!others.empty())
        throw Error("{}", Mismatch(others[0], "only flags such as --name=value"));
    });
    return !flags.empty();
  }

 private:
  std::string path_;
};

void RefuseWhatCannotBeReproduced(const SystemFolder& folder) {
  Require(folder.Has("final.nnet"),
          "found {} but no final.nnet, expected a network of steps/nnet/train.sh. GMMs and the "
          "models of nnet2, nnet3 and chain are not imported.",
          folder.PathOf("final.mdl"));
  const std::initializer_list<std::pair<std::string_view, std::string_view>> marks = {
      {"ivector_dim", "i-vectors"},
      {"online_cmvn_opts", "apply-cmvn-online"},
      {"pytel_transform.py", "a transform in Python"}};
  for (const auto& [file, meaning] : marks) {
    Require(!folder.Has(file), "{}: the network's input needs {}, which Linnet cannot reproduce",
            folder.PathOf(file), meaning);
  }
}

/// The flags of apply-cmvn.
void ReadCmvn(const SystemFolder& folder, FrontendOptions& frontend) {
  bool means = true;
  bool variances = false;
  bool reverse = false;
  std::string skipped;
  Options options;
  options.Add("norm-means", &means, "");
  options.Add("norm-vars", &variances, "");
  options.Add("reverse", &reverse, "");
  options.Add("skip-dims", &skipped, "");
  if (!folder.ReadFlags("cmvn_opts", "norm_vars", options)) return;
  AtPosition(folder.PathOf("cmvn_opts"), [&] {
    Require(!reverse && skipped.empty(), "found --{}, which Linnet cannot reproduce",
            reverse ? "reverse" : "skip-dims");
    Require(means || !variances, "found --norm-vars=true, which needs --norm-means=true");
  });
  frontend.subtract_mean = means;
  frontend.divide_by_deviation = variances;
}

/// The flags of add-deltas.
struct Deltas {
  explicit Deltas(const SystemFolder& folder) {
    Options options;
    options.Add("delta-order", &order, "", {0, 10});
    options.Add("delta-window", &window, "", {1, 50});
    options.Add("truncate", &truncate, "", Options::kNotNegative);
    if (!folder.ReadFlags("delta_opts", "delta_order", options)) order = 0;
    Require(truncate == 0, "{}: found --truncate, which Linnet cannot reproduce",
            folder.PathOf("delta_opts"));
  }

  /// The weights of the frames around one, for the next order: the slope of a line through each
  /// window of the order before.
  std::vector<double> NextFilter(const std::vector<double>& filter) const {
    const double squares = window * (window + 1) * (2 * window + 1) / 3.0;
    std::vector<double> next(filter.size());
    for (int tap = window; tap + window < std::ssize(filter); ++tap) {
      for (int offset = -window; offset <= window; ++offset)
        next[tap + offset] += offset * filter[tap] / squares;
    }
    return next;
  }

  /// Deltas are a fixed filter over neighbouring frames, so two layers give them exactly.
  Nnet AsLayers(int dim) const {
    if (order == 0) return Nnet();
    const int reach = order * window;
    const int taps = 2 * reach + 1;
    std::vector<int> offsets;
    for (int offset = -reach; offset <= reach; ++offset) offsets.push_back(offset);
    CuMatrix<float> weights((order + 1) * dim, taps * dim, Device::Cpu());
    std::vector<double> filter(taps);
    filter[reach] = 1;
    for (int level = 0; level <= order; ++level, filter = NextFilter(filter)) {
      for (int col = 0; col < dim; ++col) {
        for (int tap = 0; tap < taps; ++tap)
          weights.HostRow(level * dim + col)[tap * dim + col] = static_cast<float>(filter[tap]);
      }
    }
    Nnet layers;
    layers.Append(MakeComponent({"<Splice>", dim, taps * dim, {{"<ReadVector>", offsets}}}));
    layers.Append(LinearNetwork(weights));
    return layers;
  }

  int order = 2;
  int window = 2;
  int truncate = 0;
};

std::vector<std::string> ReadPhones(const SystemFolder& folder, const Hybrid& hybrid) {
  if (!folder.Has("phones.txt")) return {};
  Input input(folder.PathOf("phones.txt"));
  const NameTable names(input);
  const int last = std::ranges::max(hybrid.transitions, {}, &Hybrid::Transition::phone).phone;
  Require(names.NamesAllUpTo(last), "{}: expected a name for each of final.mdl's phones, 1 to {}",
          input.Name(), last);
  std::vector<std::string> phones;
  for (int phone = 1; phone <= last; ++phone) phones.push_back(*names.Find(phone));
  return phones;
}

Hybrid ReadHybrid(const SystemFolder& folder, const Nnet& nnet) {
  const std::string model_path = folder.PathOf("final.mdl");
  const TransitionModel transitions = TransitionModel::Read(model_path);
  Require(transitions.NumPdfs() == nnet.OutputDim() && transitions.NumIds() > 0,
          "{}: found {} pdfs, but final.nnet has {} outputs", model_path, transitions.NumPdfs(),
          nnet.OutputDim());
  // Sequence training estimates the priors anew, and decode.sh prefers those.
  const std::string counts_path =
      folder.PathOf(folder.Has("prior_counts") ? "prior_counts" : "ali_train_pdf.counts");
  Hybrid hybrid{.frame_counts = ReadVectorFile(counts_path), .transitions = transitions.All()};
  hybrid.phones = ReadPhones(folder, hybrid);
  AtPosition(counts_path, [&] {
    Require(hybrid.NumPdfs() == nnet.OutputDim(), "found {} counts, but final.nnet has {} outputs",
            hybrid.NumPdfs(), nnet.OutputDim());
    hybrid.Check();
  });
  return hybrid;
}

Nnet ReadNetwork(const SystemFolder& folder) {
  const std::string path = folder.PathOf("final.nnet");
  Nnet nnet = Model::Read(path, Device::Cpu()).nnet;
  Require(!nnet.Empty(), "{}: the network has no components", path);
  Require(nnet.LastTraits().output != OutputKind::kBlockProbabilities,
          "{}: found a <BlockSoftmax> of several tasks, expected one <Softmax> over the pdfs",
          path);
  return nnet;
}

}  // namespace

bool IsKaldiSystem(const std::string& folder) {
  return SystemFolder(folder).Has("final.nnet") || SystemFolder(folder).Has("final.mdl");
}

Model ImportKaldiSystem(const std::string& path, const KaldiFeatureHints& hints) {
  const SystemFolder folder(path);
  RefuseWhatCannotBeReproduced(folder);
  Nnet network = ReadNetwork(folder);
  Model model;
  model.hybrid = ReadHybrid(folder, network);
  Nnet transform = Model::Read(folder.PathOf("final.feature_transform"), Device::Cpu()).nnet;
  const int inputs = transform.Empty() ? network.InputDim() : transform.InputDim();
  const Deltas deltas(folder);
  Require(
      inputs % (deltas.order + 1) == 0,
      "{}: the network takes {} values a frame, which cannot be features with {} orders of deltas",
      path, inputs, deltas.order);
  const int dim = inputs / (deltas.order + 1);

  // train.sh copies the features to a temporary file, and keeps the first list under this name.
  const std::string list = folder.Has("train.scp_non_local") ? "train.scp_non_local" : "train.scp";
  const TrainingFeatures features(folder.Has(list) ? folder.PathOf(list) : "");
  FrontendOptions frontend = KaldiFrontend(hints.config, hints.type, features, dim);
  ReadCmvn(folder, frontend);
  AddTypicalValues(features, frontend);
  model.frontend = frontend;

  model.nnet = deltas.AsLayers(dim);
  model.nnet.Append(std::move(transform));
  // Kaldi never trains these layers.
  model.nnet.ForEachComponent([](Component& layer) { SetLearnRateCoefs(layer, 0, 0); });
  AtPosition(folder.PathOf("final.nnet"), [&] {
    WithContext("after final.feature_transform", [&] { model.nnet.Append(std::move(network)); });
    model.CheckedHybrid();
  });
  return model;
}

}  // namespace linnet
