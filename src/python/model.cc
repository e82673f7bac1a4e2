#include "bindings.h"
#include "linnet/audio/files/audio-reader.h"
#include "linnet/feat/frontend.h"

namespace linnet::python {
namespace {

/// Calls `work` without the GIL, on a path or on Samples.
auto WithAudio(const AudioSource& source, std::optional<int> rate, const auto& work) {
  if (IsPath(source.object)) {
    const auto path = nb::cast<Path>(source.object);
    Require(!rate, "a file has its own sample rate; leave out `rate`");
    return Released([&] { return work(path.string()); });
  }
  const std::vector<float> samples = MonoSamples(source.object);
  return Released([&] { return work(Samples{samples, rate.value_or(0)}); });
}

Audio AudioOf(const std::string& path) { return ReadAudioFile(path); }
Audio AudioOf(Samples samples) {
  Require(samples.rate > 0, "samples need their `rate`");
  return {samples.rate, 1, FromUnitScale(samples.values)};
}

Floats Features(const AudioSource& source, std::optional<int> rate, const nb::kwargs& settings) {
  FrontendOptions frontend_options;
  Options options;
  frontend_options.AddFlagsTo(options);
  std::vector<std::string> flags;
  for (const auto [name, value] : settings)
    flags.push_back(fmt::format("--{}={}", nb::str(name).c_str(), nb::str(value).c_str()));
  options.Parse(flags);
  return ToFloats(WithAudio(source, rate, [&](const auto& given) {
    const Audio audio = AudioOf(given);
    if (!options.WasGiven("sample-frequency"))
      frontend_options.sample_frequency = static_cast<float>(audio.rate);
    frontend_options.Complete(options);
    const Frontend frontend(frontend_options);
    CuMatrix<float> features = frontend.Features(frontend.Adapt(audio));
    return Tensor(features);
  }));
}

Floats ForwardArray(const Network& model, const ArrayLike& array) {
  const Tensor input = FromArray(array);
  return ToFloats(Released([&] {
    const NoGrad no_grad;
    return model.Forward(input);
  }));
}

void BindStream(nb::module_& module) {
  nb::class_<Stream>(
      module, "Stream",
      "Takes utterances in chunks. Each call returns the output frames that are now known.")
      .def(
          "accept_features",
          [](Stream& self, const ArrayLike& array) {
            const Tensor features = FromArray(array);
            return ToFloats(Released([&] { return self.Accept(features); }));
          },
          "features"_a)
      .def(
          "accept_audio",
          [](Stream& self, const ArrayLike& array, std::optional<int> rate) {
            const std::vector<float> samples = MonoSamples(array.object);
            return ToFloats(
                Released([&] { return self.Accept(Samples{samples, rate.value_or(0)}); }));
          },
          "samples"_a, "rate"_a = nb::none())
      .def("finish", [](Stream& self) { return ToFloats(Released([&] { return self.Finish(); })); })
      .def_prop_ro("text", &Stream::Text);
}

}  // namespace

std::vector<float> MonoSamples(nb::handle source) {
  const nb::object array = nb::module_::import_("numpy").attr("asarray")(source);
  const nb::object type = array.attr("dtype");
  const bool whole = nb::cast<std::string>(type.attr("name")) == "int16";
  Require(whole || nb::cast<std::string>(type.attr("kind")) == "f",
          "found samples of {}, expected floating point or int16", nb::repr(type).c_str());
  const Tensor samples = FromArray({array.attr("astype")("float32", "copy"_a = false)});
  constexpr int kMostChannels = 64;
  Require(samples.Rank() == 1 || (samples.Rank() == 2 && samples.Size(1) <= kMostChannels),
          "found samples of shape {}, expected (samples,) or (samples, channels)",
          nb::repr(array.attr("shape")).c_str());
  return Released([&] {
    const int channels = samples.Rank() == 2 ? static_cast<int>(samples.Size(1)) : 1;
    return Audio{1, std::max(channels, 1), (samples / (whole ? 32768 : 1)).ToVector<float>()}
        .Mono();
  });
}

void BindModel(nb::module_& module) {
  BindStream(module);
  nb::class_<Network> type(module, "Model",
                           "A chain of components, with the front end and symbols of its file.");
  for (const char* name : {"forward", "__call__"}) {
    type.def(name, nb::overload_cast<const Tensor&>(&Network::Forward, nb::const_),
             "input"_a.noconvert(), WithoutGil())
        .def(name, nb::overload_cast<const PackedSequence&>(&Network::Forward, nb::const_),
             "input"_a, WithoutGil())
        .def(name, ForwardArray, "input"_a,
             "An array gives an array, and a tensor gives a tensor with a gradient.");
  }
  type.def_static(
          "from_text",
          [](const std::string& text, uint64_t seed, std::string_view device) {
            return Network::FromText(text, seed, DeviceNamed(device));
          },
          "text"_a, "seed"_a = 0, "device"_a = "cpu", WithoutGil(),
          "From the text of a model or of a prototype.")
      .def(
          "save",
          [](const Network& self, const Path& path, bool binary) { self.Save(path, binary); },
          "path"_a, "binary"_a = true, WithoutGil())
      .def("info", &Network::Info, WithoutGil())
      .def_prop_ro("input_dim", &Network::InputDim)
      .def_prop_ro("output_dim", &Network::OutputDim)
      .def_prop_ro("num_components", &Network::NumComponents)
      .def_prop_ro("symbols", &Network::Symbols)
      .def_prop_ro("sample_rate", &Network::SampleRate)
      .def("components", &Network::Components, "first"_a, "count"_a, WithoutGil())
      .def("then", &Network::Then, "next"_a, WithoutGil())
      .def(
          "to",
          [](const Network& self, std::string_view device, DType dtype) {
            return self.To(DeviceNamed(device), dtype);
          },
          "device"_a = "cpu", "dtype"_a = DType::kFloat32, WithoutGil())
      .def("parameters", [](const Network& self) { return ToDict(self.Parameters()); })
      .def("set_training", &Network::SetTraining, "training"_a, "seed"_a = 0)
      .def(
          "features",
          [](const Network& self, const AudioSource& audio, std::optional<int> rate) {
            return ToFloats(
                WithAudio(audio, rate, [&](const auto& given) { return self.Features(given); }));
          },
          "audio"_a, "rate"_a = nb::none())
      .def(
          "transcribe",
          [](const Network& self, const AudioSource& audio, std::optional<int> rate) {
            return WithAudio(audio, rate,
                             [&](const auto& given) { return self.Transcribe(given); });
          },
          "audio"_a, "rate"_a = nb::none())
      .def("stream", &Network::NewStream);
  module.def(
      "load",
      [](const Path& path, std::string_view device, std::string_view precision) {
        return Network::Load(path, DeviceNamed(device).At(ParsePrecision(precision)));
      },
      "path"_a, "device"_a = "cpu", "precision"_a = "fp32", WithoutGil());
  module.def("features", Features, "audio"_a, "rate"_a = nb::none(), "options"_a,
             "Kaldi's features. The options are those of wav-to-feats, such as num_mel_bins=40.");
}

}  // namespace linnet::python
