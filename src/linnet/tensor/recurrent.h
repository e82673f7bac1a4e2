#pragma once

#include "linnet/tensor/initializer.h"
#include "linnet/tensor/network.h"

namespace linnet::nn {

struct RecurrentOptions {
  int layers = 1;
  bool bias = true;
  bool bidirectional = false;
  bool batch_first = false;
  double dropout = 0;                 // Between layers, in training.
  std::string nonlinearity = "tanh";  // Or "relu", for Rnn.
  int projection_size = 0;            // For Lstm: its cells are projected to this many outputs.
  int static_size = 0;                // Of an input that the first layer sees at every frame.
  int output_size = 0;  // For Rnn: Caffe's stage tanh(W h + b) follows the last layer.

  // The static matrix is drawn as weight_ih is, and so are the output stage and the projection.
  Init weight_ih = Init::KaimingUniform();
  Init weight_hh = Init::KaimingUniform();
  Init bias_ih = Init::Constant(0);
  Init bias_hh = Init::Constant(0);
  uint64_t seed = 0;  // Of the weights and of dropout.

  DType type = DType::kFloat32;
  Device device = Device::Default();
};

/// Each is (layers * directions, batch, size). Only the LSTM has `c`. Undefined means zeros.
struct State {
  Tensor h;
  Tensor c;
};

/// What may come with a batch.
struct Context {
  State state;
  /// Caffe's flags, one for each frame, arranged as the input's are. A 0 resets the state there.
  Tensor cont;
  /// (batch, static_size).
  Tensor static_input;
};

template <typename Output>
struct Result {
  Output output;
  State state;
};

/// Layers of PyTorch's RNN, LSTM or GRU. Copies are handles to the same weights.
class Recurrent {
 public:
  /// From a run of <Rnn>, <Lstm> or <Gru> components of one size, with or without <Dropout>
  /// between.
  static Recurrent FromNetwork(const Network& network, bool batch_first = false);
  Network ToNetwork() const;
  /// A copy.
  Recurrent To(Device device, DType type = DType::kFloat32) const;

  /// With PyTorch's names and order, in one buffer.
  const std::vector<NamedTensor>& Parameters() const;
  /// Copies a value for each parameter. A missing, extra or misshapen one is an error.
  void LoadParameters(const std::vector<NamedTensor>& values) const;
  /// Switches dropout on or off. As in PyTorch, it starts on.
  void SetTraining(bool training);

  State ZeroState(int64_t batch) const;
  /// One frame, of (batch, features).
  Result<Tensor> Step(const Tensor& input, const Context& context = {}) const;
  /// (frames, batch, features...), or with the batch first. Further axes are flattened.
  Result<Tensor> Seq(const Tensor& input, const Context& context = {}) const;
  Result<PackedSequence> Seq(const PackedSequence& input, const Context& context = {}) const;

 protected:
  Recurrent(std::string_view marker, int input_size, int hidden_size,
            const RecurrentOptions& options);

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

struct Rnn : Recurrent {
  Rnn(int input_size, int hidden_size, const RecurrentOptions& options = {})
      : Recurrent("<Rnn>", input_size, hidden_size, options) {}
};

struct Lstm : Recurrent {
  Lstm(int input_size, int hidden_size, const RecurrentOptions& options = {})
      : Recurrent("<Lstm>", input_size, hidden_size, options) {}
};

struct Gru : Recurrent {
  Gru(int input_size, int hidden_size, const RecurrentOptions& options = {})
      : Recurrent("<Gru>", input_size, hidden_size, options) {}
};

}  // namespace linnet::nn
