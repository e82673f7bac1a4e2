#include "linnet/tensor/recurrent.h"

#include <algorithm>
#include <atomic>

#include "linnet/base/text.h"
#include "linnet/nnet/contents.h"
#include "linnet/tensor/network-access.h"
#include "linnet/tensor/recurrent-op.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet::nn {
namespace {

/// From a component's "weight_ih_reverse" to PyTorch's "weight_ih_l1_reverse".
std::string TorchName(std::string name, int layer) {
  return name.insert(std::min(name.find("_reverse"), name.size()), fmt::format("_l{}", layer));
}

void CheckOptions(std::string_view marker, int input_size, int hidden_size,
                  const RecurrentOptions& options) {
  RequireDim("the input size", input_size);
  RequireDim("the hidden size", hidden_size);
  RequireDim("the number of layers", options.layers);
  for (const int size : {options.projection_size, options.static_size, options.output_size}) {
    if (size != 0) RequireDim("the projection, static or output size", size);
  }
  Require(options.dropout >= 0 && options.dropout <= 1, "found a dropout of {}, expected 0 to 1",
          options.dropout);
  if (options.nonlinearity != "tanh" && options.nonlinearity != "relu")
    throw Error("nonlinearity: {}", Mismatch(options.nonlinearity, "tanh or relu"));
  Require(marker == "<Rnn>" || (options.nonlinearity == "tanh" && options.output_size == 0),
          "only Rnn has a nonlinearity to choose, or an output stage");
  Require(marker == "<Lstm>" || options.projection_size == 0, "only Lstm has a projection");
}

std::vector<SequenceLayout::Reset> ResetsOf(const Tensor& cont, const SequenceLayout& layout) {
  std::vector<SequenceLayout::Reset> resets;
  if (!cont.Defined()) return resets;
  Require(cont.Shape() == Sizes{layout.NumRows()},
          "found cont of shape {}, expected a flag for each of {} frames", Show(cont.Shape()),
          layout.NumRows());
  const std::vector<bool> flags = cont.ToVector<bool>();
  for (const auto [first_row, length, stream] : layout.Sequences()) {
    for (int frame = 0; frame < length; ++frame) {
      if (!flags[first_row + frame]) resets.push_back({stream, frame});
    }
  }
  return resets;
}

}  // namespace

struct Recurrent::Impl {
  struct Layer {
    std::vector<Tensor> in_loop;
    std::vector<Tensor> stage_weights;  // For each direction.
    std::vector<Tensor> stage_biases;
  };

  int Directions() const { return options.bidirectional ? 2 : 1; }
  int StateSize() const {
    return options.projection_size > 0 ? options.projection_size : hidden_size;
  }

  std::string PrototypeLine(int layer) const {
    const bool staged = options.output_size > 0 && layer == options.layers - 1;
    std::string line = fmt::format(
        "{} <InputDim> {} <OutputDim> {} <Bidirectional> {} <HasBias> {} <StaticDim> {}", marker,
        layer == 0 ? input_size + options.static_size : Directions() * StateSize(),
        Directions() * (staged ? options.output_size : StateSize()),
        options.bidirectional ? 'T' : 'F', options.bias ? 'T' : 'F',
        layer == 0 ? options.static_size : 0);
    if (marker == "<Rnn>")
      line += fmt::format(" <Nonlinearity> {} <HiddenDim> {}", options.nonlinearity,
                          staged ? hidden_size : 0);
    if (marker == "<Lstm>")
      line += fmt::format(" <CellDim> {}", options.projection_size > 0 ? hidden_size : 0);
    return line;
  }

  /// Moves the components' weights into one buffer, and draws them.
  void PlaceParameters() {
    int64_t size = 0;
    for (const ParameterSlot& slot : nnet->Parameters()) size += slot.parameter->Value().Size();
    const Tensor flat = Uninitialized({size}, options.type, options.device);
    int used = 0;
    for (int index = 0; index < options.layers; ++index) {
      Layer& layer = layers.emplace_back();
      for (const ParameterSlot& slot : nnet->GetComponent(index).Parameters()) {
        const int rows = slot.parameter->NumRows();
        const int cols = slot.parameter->NumCols();
        slot.parameter->Reset(
            {flat.Lend().owner, RowsOf(flat, size).Cols(used, rows * cols).Reshaped(rows, cols)});
        used += rows * cols;
        const Tensor tensor = ParameterTensor(nnet, slot);
        const bool bias = slot.name.starts_with("bias");
        const Init& init = slot.name.find("_hh") != std::string::npos
                               ? (bias ? options.bias_hh : options.weight_hh)
                               : (bias ? options.bias_ih : options.weight_ih);
        tensor.Detach().CopyFrom(init.Draw(tensor.Shape(),
                                           RandomBits(options.seed, parameters.size()),
                                           options.type, options.device));
        parameters.push_back({TorchName(slot.name, index), tensor});
        const bool staged = slot.name.find("_ho") != std::string::npos;
        (!staged ? layer.in_loop
         : bias  ? layer.stage_biases
                 : layer.stage_weights)
            .push_back(tensor);
      }
    }
  }

  /// On the module's device and in its type.
  Tensor Checked(std::string_view name, const Tensor& given, const Sizes& shape) const {
    Require(given.Defined(), "{} is missing", name);
    if (given.Shape() != shape)
      throw Error("found {} of shape {}, expected {}", name, Show(given.Shape()), Show(shape));
    return given.To(options.type).To(options.device);
  }

  Tensor InputRows(const PackedSequence& input, const Tensor& static_input,
                   const SequenceLayout& layout) const {
    const Tensor& data = input.data;
    const int64_t width =
        data.Rank() == 0 ? 0 : CountElements({data.Shape().begin() + 1, data.Shape().end()});
    Tensor rows =
        Checked("frames", data.Reshape({data.Size(0), width}), {layout.NumRows(), input_size});
    if (options.static_size == 0 && !static_input.Defined()) return rows;
    const Tensor per_stream =
        Checked("the static input", static_input, {layout.NumStreams(), options.static_size});
    return Cat({rows, SpreadOverRows(per_stream, layout)}, 1);
  }

  static Tensor OutputStage(const Layer& layer, const Tensor& hidden) {
    if (layer.stage_weights.empty()) return hidden;
    std::vector<Tensor> parts = hidden.Chunk(static_cast<int>(layer.stage_weights.size()), 1);
    for (size_t d = 0; d < parts.size(); ++d) {
      parts[d] = Matmul(parts[d], layer.stage_weights[d].Transpose());
      if (!layer.stage_biases.empty()) parts[d] = parts[d] + layer.stage_biases[d];
    }
    return Cat(parts, 1).Tanh();
  }

  std::string marker;
  int input_size;
  int hidden_size;
  RecurrentOptions options;
  std::shared_ptr<Nnet> nnet = std::make_shared<Nnet>();  // A component for each layer.
  std::vector<Layer> layers;
  std::vector<NamedTensor> parameters;
  bool training = true;
  std::atomic<uint64_t> masks = 0;
};

Recurrent::Recurrent(std::string_view marker, int input_size, int hidden_size,
                     const RecurrentOptions& options)
    : impl_(new Impl{std::string(marker), input_size, hidden_size, options}) {
  CheckOptions(marker, input_size, hidden_size, options);
  impl_->nnet->MoveTo(options.device, MatrixType(options.type));
  for (int layer = 0; layer < options.layers; ++layer)
    impl_->nnet->Append(InitComponent(impl_->PrototypeLine(layer), 0));
  impl_->PlaceParameters();
}

Recurrent Recurrent::FromNetwork(const Network& network, bool batch_first) {
  const Nnet& nnet = NetworkAccess::ModelOf(network).nnet;
  RecurrentOptions options{.layers = 0,
                           .batch_first = batch_first,
                           .type = DTypeOf(nnet.Type()),
                           .device = nnet.GetDevice()};
  std::vector<NamedTensor> values;
  Require(!nnet.Empty(), "found no components, expected <Rnn>, <Lstm> or <Gru>");
  const Component& first = nnet.GetComponent(0);
  const ComponentContents settings(first);
  options.nonlinearity = ToLower(settings.Get<std::string>("<Nonlinearity>", "tanh"));
  for (int index = 0; index < nnet.NumComponents(); ++index) {
    const Component& component = nnet.GetComponent(index);
    const ComponentContents contents(component);
    if (component.Marker() == "<Dropout>" && index > 0 && index + 1 < nnet.NumComponents()) {
      options.dropout = contents.Get<float>("<DropoutRate>");
      continue;
    }
    Require(contents.matrices.contains("weight_hh") && component.Marker() == first.Marker() &&
                EqualsIgnoringCase(contents.Get<std::string>("<Nonlinearity>", "tanh"),
                                   options.nonlinearity),
            "found {}, expected layers of <Rnn>, <Lstm> or <Gru>, all of one kind",
            ComponentLabel(index, component.Marker()));
    for (const auto& [name, matrix] : contents.matrices) {
      values.push_back({TorchName(name, options.layers),
                        TensorFrom(matrix, name.starts_with("bias")
                                               ? Sizes{matrix.NumCols()}
                                               : Sizes{matrix.NumRows(), matrix.NumCols()})});
      if (name == "weight_ho") options.output_size = matrix.NumRows();
    }
    ++options.layers;
  }
  options.bias = settings.Get<bool>("<HasBias>");
  options.bidirectional = settings.Get<bool>("<Bidirectional>");
  options.static_size = settings.Get<int>("<StaticDim>");
  const int cells = settings.Get<int>("<CellDim>");
  const int state_size = settings.matrices.at("weight_hh").NumCols();
  options.projection_size = cells > 0 ? state_size : 0;
  Recurrent module(first.Marker(), first.InputDim() - options.static_size,
                   cells > 0 ? cells : state_size, options);
  WithContext("the layers differ in more than their weights",
              [&] { module.LoadParameters(values); });
  return module;
}

Network Recurrent::ToNetwork() const {
  Model model;
  model.nnet.MoveTo(impl_->options.device, MatrixType(impl_->options.type));
  for (int layer = 0; layer < impl_->options.layers; ++layer) {
    if (layer > 0 && impl_->options.dropout > 0) {
      model.nnet.Append(InitComponent(fmt::format("<Dropout> <InputDim> {} <DropoutRate> {}",
                                                  model.nnet.OutputDim(), impl_->options.dropout),
                                      0));
    }
    model.nnet.Append(impl_->nnet->GetComponent(layer).Clone());
  }
  return NetworkAccess::Wrap(std::move(model));
}

Recurrent Recurrent::To(Device device, DType type) const {
  RecurrentOptions options = impl_->options;
  options.device = device;
  options.type = type;
  Recurrent moved(impl_->marker, impl_->input_size, impl_->hidden_size, options);
  moved.LoadParameters(Parameters());
  moved.SetTraining(impl_->training);
  return moved;
}

const std::vector<NamedTensor>& Recurrent::Parameters() const { return impl_->parameters; }

void Recurrent::LoadParameters(const std::vector<NamedTensor>& values) const {
  const NoGrad no_grad;
  std::vector<Tensor> checked;
  for (const auto& [name, tensor] : Parameters()) {
    const auto found = std::ranges::find(values, name, &NamedTensor::name);
    checked.push_back(
        impl_->Checked(name, found != values.end() ? found->tensor : Tensor(), tensor.Shape()));
  }
  for (const NamedTensor& value : values) {
    if (std::ranges::count(Parameters(), value.name, &NamedTensor::name) == 0)
      throw Error("found {}, which is not among the module's parameters", Quoted(value.name));
  }
  for (size_t index = 0; index < checked.size(); ++index)
    Parameters()[index].tensor.CopyFrom(checked[index]);
}

void Recurrent::SetTraining(bool training) { impl_->training = training; }

State Recurrent::ZeroState(int64_t batch) const {
  const auto zeros = [&](int size) {
    return Tensor::Zeros({int64_t{impl_->options.layers} * impl_->Directions(), batch, size},
                         impl_->options.type, impl_->options.device);
  };
  return {zeros(impl_->StateSize()),
          impl_->marker == "<Lstm>" ? zeros(impl_->hidden_size) : Tensor()};
}

Result<Tensor> Recurrent::Step(const Tensor& input, const Context& context) const {
  const auto [packed, state] = Seq(PackedSequence{input, std::vector(input.Size(0), 1)}, context);
  return {packed.data, state};
}

Result<Tensor> Recurrent::Seq(const Tensor& input, const Context& context) const {
  const bool batch_first = impl_->options.batch_first;
  Require(input.Rank() >= 3, "found an input of shape {}, expected ({}, features)",
          Show(input.Shape()), batch_first ? "batch, frames" : "frames, batch");
  const std::vector lengths(input.Size(batch_first ? 0 : 1),
                            static_cast<int>(input.Size(batch_first ? 1 : 0)));
  Context packed_context = context;
  if (context.cont.Defined())
    packed_context.cont = Pack(impl_->Checked("cont", context.cont, {input.Size(0), input.Size(1)}),
                               lengths, batch_first)
                              .data;
  const auto [packed, state] = Seq(Pack(input, lengths, batch_first), packed_context);
  return {Unpack(packed, batch_first), state};
}

Result<PackedSequence> Recurrent::Seq(const PackedSequence& input, const Context& context) const {
  Require(!input.lengths.empty(), "found a batch of no sequences");
  const SequenceLayout layout(input.lengths, ResetsOf(context.cont, SequenceLayout(input.lengths)));
  State start = ZeroState(layout.NumStreams());
  Require(start.c.Defined() || !context.state.c.Defined(), "only Lstm has the state c");
  if (context.state.h.Defined())
    start.h = impl_->Checked("the state h", context.state.h, start.h.Shape());
  if (context.state.c.Defined())
    start.c = impl_->Checked("the state c", context.state.c, start.c.Shape());
  Tensor rows = impl_->InputRows(input, context.static_input, layout);
  std::vector<Tensor> final_h;
  std::vector<Tensor> final_c;
  for (int index = 0; const Impl::Layer& layer : impl_->layers) {
    if (index > 0 && impl_->training && impl_->options.dropout > 0)
      rows =
          Dropout(rows, impl_->options.dropout, RandomBits(~impl_->options.seed, impl_->masks++));
    const auto own = [&](const Tensor& all) {
      return all.Defined() ? all.Narrow(0, index * impl_->Directions(), impl_->Directions()) : all;
    };
    const auto [output, state] = RunTimeLoops(
        dynamic_cast<const components::RecurrentLayer&>(impl_->nnet->GetComponent(index)),
        layer.in_loop, rows, layout, {own(start.h), own(start.c)});
    rows = Impl::OutputStage(layer, output);
    final_h.push_back(state.h);
    final_c.push_back(state.c);
    ++index;
  }
  return {{rows, input.lengths}, {Cat(final_h), start.c.Defined() ? Cat(final_c) : Tensor()}};
}

}  // namespace linnet::nn
