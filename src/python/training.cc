// Recurrent modules and optimisers.
#include "bindings.h"

namespace linnet::python {
namespace {

using MaybeTensor = std::optional<Tensor>;

template <typename Module>
void BindModule(nb::module_& module, const char* name) {
  const nn::RecurrentOptions usual{.device = Device()};
  nb::class_<Module, nn::Recurrent>(module, name)
      .def(
          "__init__",
          [](Module* self, int input_size, int hidden_size, int layers, bool bias,
             bool bidirectional, bool batch_first, double dropout, const std::string& nonlinearity,
             int projection_size, int static_size, int output_size, const nn::Init& weight_ih,
             const nn::Init& weight_hh, const nn::Init& bias_ih, const nn::Init& bias_hh,
             uint64_t seed, DType type, std::string_view device) {
            new (self) Module(input_size, hidden_size,
                              {layers, bias, bidirectional, batch_first, dropout, nonlinearity,
                               projection_size, static_size, output_size, weight_ih, weight_hh,
                               bias_ih, bias_hh, seed, type, DeviceNamed(device)});
          },
          "input_size"_a, "hidden_size"_a, "layers"_a = usual.layers, nb::kw_only(),
          "bias"_a = usual.bias, "bidirectional"_a = false, "batch_first"_a = false,
          "dropout"_a = 0.0, "nonlinearity"_a = usual.nonlinearity, "projection_size"_a = 0,
          "static_size"_a = 0, "output_size"_a = 0, "weight_ih"_a = usual.weight_ih,
          "weight_hh"_a = usual.weight_hh, "bias_ih"_a = usual.bias_ih, "bias_hh"_a = usual.bias_hh,
          "seed"_a = 0, "dtype"_a = usual.type, "device"_a = "cpu", WithoutGil());
}

template <typename Batch>
void BindCall(nb::class_<nn::Recurrent>& type, const char* name,
              nn::Result<Batch> (nn::Recurrent::*method)(const Batch&, const nn::Context&) const) {
  type.def(
      name,
      [method](const nn::Recurrent& self, const Batch& input, const std::optional<nn::State>& state,
               const MaybeTensor& cont, const MaybeTensor& static_input) {
        const auto result =
            (self.*method)(input, {state.value_or(nn::State()), cont.value_or(Tensor()),
                                   static_input.value_or(Tensor())});
        return std::pair(result.output, result.state);
      },
      "input"_a, "state"_a = nb::none(), "cont"_a = nb::none(), "static_input"_a = nb::none(),
      WithoutGil());
}

void BindOptimizers(nb::module_& module) {
  nb::class_<optim::Optimizer>(module, "Optimizer")
      .def("step", &optim::Optimizer::Step, WithoutGil())
      .def("clear_grads", &optim::Optimizer::ClearGrads)
      .def("clip_grad_norm", &optim::Optimizer::ClipGradNorm, "limit"_a, WithoutGil())
      .def_prop_rw("learn_rate", &optim::Optimizer::LearnRate, &optim::Optimizer::SetLearnRate);
  nb::class_<optim::AdamW, optim::Optimizer>(module, "AdamW")
      .def(
          "__init__",
          [](optim::AdamW* self, const ArrayMapping& parameters, double rate, double decay) {
            new (self) optim::AdamW(FromDict(parameters), rate, decay);
          },
          "parameters"_a, "learn_rate"_a = 0.001, "weight_decay"_a = 0.01);
  nb::class_<optim::Sgd, optim::Optimizer>(module, "Sgd")
      .def(
          "__init__",
          [](optim::Sgd* self, const ArrayMapping& parameters, double rate, double momentum,
             double decay) { new (self) optim::Sgd(FromDict(parameters), rate, momentum, decay); },
          "parameters"_a, "learn_rate"_a, "momentum"_a = 0.0, "weight_decay"_a = 0.0);
}

}  // namespace

void BindTraining(nb::module_& module) {
  nb::class_<nn::Init>(module, "Init", "A way to draw a tensor's first values.")
      .def_static("constant", nn::Init::Constant, "value"_a)
      .def_static("uniform", nn::Init::Uniform, "low"_a, "high"_a)
      .def_static("gaussian", nn::Init::Gaussian, "mean"_a, "deviation"_a)
      .def_static("kaiming_uniform", nn::Init::KaimingUniform)
      .def_static("orthogonal", nn::Init::Orthogonal, "gain"_a = 1.0)
      .def(
          "draw",
          [](const nn::Init& self, const Sizes& shape, uint64_t seed, DType type,
             std::string_view device) { return self.Draw(shape, seed, type, DeviceNamed(device)); },
          "shape"_a, "seed"_a, "dtype"_a = DType::kFloat32, "device"_a = "cpu", WithoutGil());
  nb::class_<nn::State>(module, "State",
                        "Each is (layers * directions, batch, size). Only the LSTM has c.")
      .def(
          "__init__",
          [](nn::State* self, const Tensor& h, const MaybeTensor& c) {
            new (self) nn::State{h, c.value_or(Tensor())};
          },
          "h"_a, "c"_a = nb::none())
      .def_ro("h", &nn::State::h, nb::rv_policy::copy)
      .def_prop_ro("c",
                   [](const nn::State& self) {
                     return self.c.Defined() ? MaybeTensor(self.c) : std::nullopt;
                   })
      .def("detach", [](const nn::State& self) {
        return nn::State{self.h.Detach(), self.c.Defined() ? self.c.Detach() : self.c};
      });

  nb::class_<nn::Recurrent> type(module, "Recurrent", "Layers of PyTorch's RNN, LSTM or GRU.");
  type.def_static("from_model", nn::Recurrent::FromNetwork, "model"_a, "batch_first"_a = false,
                  WithoutGil())
      .def("to_model", &nn::Recurrent::ToNetwork, WithoutGil())
      .def(
          "to",
          [](const nn::Recurrent& self, std::string_view device, DType dtype) {
            return self.To(DeviceNamed(device), dtype);
          },
          "device"_a = "cpu", "dtype"_a = DType::kFloat32, WithoutGil())
      .def("parameters", [](const nn::Recurrent& self) { return ToDict(self.Parameters()); })
      .def(
          "load_parameters",
          [](const nn::Recurrent& self, const ArrayMapping& values) {
            self.LoadParameters(FromDict(values));
          },
          "values"_a)
      .def("set_training", &nn::Recurrent::SetTraining, "training"_a)
      .def("zero_state", &nn::Recurrent::ZeroState, "batch"_a);
  BindCall<Tensor>(type, "step", &nn::Recurrent::Step);
  for (const char* name : {"seq", "__call__"}) {
    BindCall<Tensor>(type, name, &nn::Recurrent::Seq);
    BindCall<PackedSequence>(type, name, &nn::Recurrent::Seq);
  }
  BindModule<nn::Rnn>(module, "Rnn");
  BindModule<nn::Lstm>(module, "Lstm");
  BindModule<nn::Gru>(module, "Gru");
  BindOptimizers(module);
}

}  // namespace linnet::python
