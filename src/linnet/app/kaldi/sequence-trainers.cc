#include "linnet/app/kaldi/sequence-trainers.h"

#include "linnet/app/kaldi/epoch-job.h"
#include "linnet/app/program.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/train/kaldi/priors.h"
#include "linnet/train/kaldi/sequence-loss.h"

namespace linnet {
namespace {

using Criterion = SequenceLossOptions::Criterion;
using Skip = UtteranceCounts::Skip;

/// One utterance a batch, with its lattice and, as its labels, its alignment.
class LatticeBatches final : public BatchSource {
 public:
  LatticeBatches(ExampleReader& reader, const TransitionModel& transitions,
                 const std::string& lattices, const std::string& alignments)
      : reader_(reader), transitions_(transitions), lattices_(lattices), alignments_(alignments) {}

  bool Next(Batch& batch) override {
    for (Example example; reader_.Next(example);) {
      if (!LookUp(example, batch)) continue;
      batch.layout = SequenceLayout::Single(reader_.AddWhole(example, batch));
      return true;
    }
    return false;
  }

 private:
  bool LookUp(const Example& example, Batch& batch) {
    const std::string& key = example.key;
    const Lattice* lattice = lattices_.Find(key);
    const std::vector<int>* alignment = alignments_.Find(key);
    if (lattice == nullptr || alignment == nullptr || lattice->Empty()) {
      reader_.Counts().CountSkipped(
          Skip::kNoTargets, key,
          alignment == nullptr ? "it has no alignment" : "it has no lattice, or an empty one",
          "make lattices and alignments for the same utterances as the features");
      return false;
    }
    if (lattice->num_frames != example.Length() || std::ssize(*alignment) != example.Length()) {
      reader_.Counts().CountSkipped(
          Skip::kOther, key,
          fmt::format("it has {} frames, its lattice {} and its alignment {}", example.Length(),
                      lattice->num_frames, alignment->size()),
          "make the lattices and alignments from these features");
      return false;
    }
    WithContext(alignments_.Where(key), [&] {
      for (const int id : *alignment) transitions_.Of(id);
    });
    WithContext(lattices_.Where(key), [&] {
      for (const Lattice::Arc& arc : lattice->arcs) {
        if (arc.transition_id != 0) transitions_.Of(arc.transition_id);
      }
    });
    batch.lattice = std::make_shared<Lattice>(*lattice);
    batch.labels = {*alignment};
    return true;
  }

  ExampleReader& reader_;
  const TransitionModel& transitions_;
  TableLookup<Lattice> lattices_;
  TableLookup<std::vector<int>> alignments_;
};

struct SequenceJob {
  bool is_mmi;
  EpochJob epoch{.learn_rate = 1e-5F, .examples = {.max_frames = 6000}};
  PriorOptions priors;
  SequenceLossOptions loss;
  bool do_smbr = false;
  std::string silence_phones;

  void Register(Options& options) {
    epoch.Register(options);
    priors.Register(options);
    options.Add("acoustic-scale", &loss.acoustic_scale, "Factor on the network's scores");
    options.Add("lm-scale", &loss.lm_scale, "Factor on the lattice's graph costs");
    options.Add("old-acoustic-scale", &loss.old_acoustic_scale,
                "Share of the lattice's own acoustic costs to keep");
    options.Add("max-frames", &epoch.examples.max_frames, "Skip longer utterances",
                Options::kAtLeastOne);
    if (is_mmi) {
      options.Add("drop-frames", &loss.drop_frames,
                  "Ignore frames whose aligned pdf is not in the lattice");
      return;
    }
    options.Add("do-smbr", &do_smbr, "Count correct pdfs (sMBR), not correct phones (MPE)");
    options.Add("silence-phones", &silence_phones, "Numbers of the silence phones, such as 1:2");
    options.Add("one-silence-class", &loss.one_silence_class,
                "Count any silence as correct for any other; otherwise silence is never correct");
  }

  void Run(const Program::Arguments& args) {
    if (!is_mmi) loss.criterion = do_smbr ? Criterion::kSmbr : Criterion::kMpe;
    loss.silence_phones =
        WithContext("--silence-phones", [&] { return ParseInts(silence_phones, ":"); });
    Model model = ReadModelToTrain(args[0]);
    Nnet& nnet = model.nnet;
    const int outputs = nnet.OutputDim();
    if (nnet.EndsInKaldiSoftmax(/*or_block_softmax=*/false))
      nnet.Remove(nnet.NumComponents() - 1, 1);
    const TransitionModel transitions = TransitionModel::Read(args[1]);
    Require(transitions.NumPdfs() <= nnet.OutputDim(), "{} has {} pdfs, but {} has {} outputs",
            args[1], transitions.NumPdfs(), args[0], nnet.OutputDim());

    SequenceLoss objective(transitions, loss, priors.Offsets(outputs));
    ExampleReader reader(args[2], "", epoch.examples, nnet);
    LatticeBatches batches(reader, transitions, args[3], args[4]);
    const LossTotals totals = epoch.Run(nnet, reader, batches, objective, /*update=*/true,
                                        /*carry_state=*/false, EpochSeed(nnet, 0), "");
    nnet.Append(Component::Init(fmt::format("<Softmax> <InputDim> {}", outputs)));
    RequireGpuStillRight(model);
    model.Write(args[5], epoch.binary);
    LINNET_LOG("Overall {} is {:g} over {:.0f} frames{}",
               is_mmi ? "MMI-objective/frame" : "average frame-accuracy", -totals.Mean(),
               totals.weight, is_mmi ? fmt::format(", {:.0f} of them dropped", totals.errors) : "");
  }
};

}  // namespace

int RunSequenceTrainer(SequenceTrainer kind, int argc, char** argv) {
  SequenceJob job{kind == SequenceTrainer::kMmi};
  Program program({job.is_mmi ? "nnet-train-mmi-sequential" : "nnet-train-mpe-sequential",
                   job.is_mmi ? "Train for one epoch by MMI, on lattices."
                              : "Train for one epoch by MPE or sMBR, on lattices.",
                   "MODEL-IN TRANSITION-MODEL FEATURES-RSPECIFIER LATTICES-RSPECIFIER "
                   "ALIGNMENTS-RSPECIFIER MODEL-OUT",
                   "0.nnet final.mdl scp:feats.scp scp:lattices.scp ark:ali.ark 1.nnet"});
  job.Register(program);
  program.AddPrecision(/*trains=*/true);
  program.AddUseGpu("yes");
  program.AddNumThreads(1);
  return program.Run(argc, argv, 6, 6, [&](const auto& args) { job.Run(args); });
}

}  // namespace linnet
