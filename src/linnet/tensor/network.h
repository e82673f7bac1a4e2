#pragma once

#include <string>

#include "linnet/tensor/functions.h"

namespace linnet {

struct Model;
class Stream;

/// One channel of audio between -1 and 1. A `rate` of 0 is the model's.
struct Samples {
  std::span<const float> values;
  int rate = 0;
};

/// A chain of components, with the front end and symbols of its file. Copies are handles to the
/// same weights. Threads may share one while nobody changes it.
class Network {
 public:
  /// From a model file, under any of Kaldi's names for one.
  static Network Load(const std::string& path, Device device = Device::Default());
  /// From the text of a model, or of a prototype, which `seed` then draws one from.
  static Network FromText(const std::string& text, uint64_t seed = 0,
                          Device device = Device::Default());
  void Save(const std::string& path, bool binary = true) const;
  /// What nnet-info prints.
  std::string Info() const;

  int InputDim() const;
  int OutputDim() const;
  int NumComponents() const;
  /// Empty if the model has none.
  std::vector<std::string> Symbols() const;
  /// 0 if it has no front end.
  int SampleRate() const;

  // These three copy the weights.
  Network Components(int first, int count) const;
  Network Then(const Network& next) const;
  Network To(Device device, DType type = DType::kFloat32) const;

  /// Named as in "2.bias", counting components from 1. Frozen ones require no gradient.
  const std::vector<NamedTensor>& Parameters() const;
  /// Switches dropout on or off. It starts off.
  void SetTraining(bool training, uint64_t seed = 0);

  /// One differentiable operation, on (frames, features) or (frames, batch, features).
  Tensor Forward(const Tensor& input) const;
  PackedSequence Forward(const PackedSequence& input) const;

  /// What the front end gives the first component, from an audio file or from samples.
  Tensor Features(const std::string& path) const;
  Tensor Features(Samples samples) const;
  /// The text that a Session gives with its default options.
  std::string Transcribe(const std::string& path) const;
  std::string Transcribe(Samples samples) const;

  Stream NewStream() const;

 private:
  friend struct NetworkAccess;
  struct Impl;
  Network() = default;

  std::shared_ptr<Impl> impl_;
};

/// Takes utterances through a network in chunks of any size, with the result of whole ones. Each
/// call returns the output frames that are now known. A layer that needs the whole utterance holds
/// them all back until Finish.
class Stream {
 public:
  Tensor Accept(const Tensor& features);
  Tensor Accept(Samples samples);
  /// Ends the utterance. The next chunk starts another.
  Tensor Finish();
  /// The latest utterance's words so far, as Transcribe gives them.
  std::string Text() const;

 private:
  friend class Network;
  struct Impl;
  Stream() = default;

  std::shared_ptr<Impl> impl_;
};

}  // namespace linnet
