#pragma once

#include "linnet/matrix/view.h"
#include "linnet/model/symbols.h"
#include "linnet/nnet/traits.h"

namespace linnet {

struct Model;

/// What a model's outputs are for. Searches and training both go by this.
struct Task {
  enum class Kind : uint8_t {
    kPlainOutputs,      // They have no names.
    kCtc,               // Transcripts: one of the symbols is a blank.
    kAttentionDecoder,  // Transcripts: a <Decoder> writes them, a token at a time.
    kTransducer,        // Transcripts: a <Decoder> writes them as it moves along the rows.
    kHybrid,            // Transcripts: the outputs are pdfs, for a search of a decoding graph.
    kFrameClasses,      // A class for each frame, as in a voice detector or a wake word.
    kUtteranceLabels    // One label for the utterance.
  };

  /// As far as the model's file tells. It surely classifies frames if it has one output, or the
  /// class <none>. Other models without a blank are taken to label utterances.
  static Task Of(const Model& model);
  /// Where the training data or the user says what the outputs are for.
  static Task Of(const Model& model, Kind kind);

  /// The classes that such a model tells apart. They are its symbols, unless one logit stands for
  /// two classes: its own, and <none>.
  static Symbols ClassesOf(const Symbols& symbols, Kind kind);

  bool IsCtc() const { return kind == Kind::kCtc; }
  bool HasDecoder() const { return kind == Kind::kAttentionDecoder; }
  bool IsTransducer() const { return kind == Kind::kTransducer; }
  bool IsHybrid() const { return kind == Kind::kHybrid; }
  bool GivesTranscripts() const { return IsCtc() || HasDecoder() || IsTransducer() || IsHybrid(); }
  /// Whether each frame's outputs may be read as its classes, also where `kind` only supposes
  /// labels of utterances.
  bool MayClassifyFrames() const { return !GivesTranscripts() && has_frames; }
  /// Whether the last component only turns logits into probabilities, so that a loss on logits
  /// takes its place in training.
  bool LossReplacesLastComponent() const;
  /// Turns the network's outputs into log-probabilities, in place. A transducer's stay as they are,
  /// for its joiner.
  void ToLogProbabilities(MatrixView outputs) const;

  Kind kind = Kind::kPlainOutputs;
  OutputKind output = OutputKind::kScores;
  bool has_frames = true;  // False if the network pools an utterance into one row.
  bool has_one_logit = false;
};

}  // namespace linnet
