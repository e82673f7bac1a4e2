#include <filesystem>
#include <set>

#include "linnet/app/program.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/decode/class-searches.h"
#include "linnet/interop/formats.h"
#include "linnet/interop/hub/import.h"
#include "linnet/interop/kaldi-system.h"
#include "linnet/interop/onnx/onnx.h"
#include "linnet/interop/state-dict.h"

namespace linnet {
namespace {

void AddOnnxFlags(Program& program, OnnxHints& hints) {
  program.Add("output", &hints.output, "The graph's output to take, if it has several");
  program.Add("set", &hints.settings,
              "Values of the graph's other inputs, such as sr=16000,lengths=frames");
  program.Add("time-axis", &hints.time_axis, "Of the graph's first input, from 0; -1 finds it",
              {-1, 64});
  program.Add(
      "shape", &hints.shape,
      "Sizes that the graph's first input leaves open, such as 1,80,3000; 0 leaves one open");
  program.Add(
      "drop-peak-floor", &hints.drop_peak_floor,
      "Leave out a floor under the graph's loudest value (librosa's top_db), which cannot stream");
  program.Add("sample-frequency", &hints.sample_frequency,
              "Sample rate in Hz, for a graph that takes samples");
  program.Add("full-scale", &hints.full_scale,
              "The loudest sample of such a graph; 32768 for 16-bit numbers");
  program.Add("window", &hints.window,
              "Samples in each call, for a graph that takes windows and leaves their length open",
              {0, 1 << 20});
  program.Add("hop", &hints.hop,
              "Samples from one window to the next, for a graph that takes windows", {0, 1 << 20});
  program.Add("pad-left", &hints.pad_left, "Zeros before the first sample, for such a graph",
              {0, 1 << 20});
}

void RefuseFlags(const Program& program, std::initializer_list<const char*> flags,
                 std::string_view purpose) {
  for (const char* flag : flags) Require(!program.WasGiven(flag), "--{} is for {}", flag, purpose);
}

/// A graph does not say what its inputs mean. One is a sample rate if its name says so, or if its
/// value is a usual rate and the user has not given the front end's.
void RequireOneRate(const Program& program, const OnnxHints& hints) {
  static const std::set<double> usual_rates = {8000,  11025, 12000, 16000, 22050, 24000,
                                               32000, 44100, 48000, 88200, 96000};
  constexpr double kLowestRate = 1000;
  for (const std::string& setting : Split(hints.settings, ",")) {
    const size_t equals = setting.rfind('=');
    const std::string name = ToLower(setting.substr(0, equals));
    const double value = ParseNumber<double>(setting.substr(equals + 1)).value_or(0);
    const bool is_named_so = name == "sr" || name == "fs" ||
                             name.find("rate") != std::string::npos ||
                             name.find("freq") != std::string::npos;
    const bool is_rate = is_named_so
                             ? value >= kLowestRate
                             : usual_rates.contains(value) && !program.WasGiven("sample-frequency");
    Require(!is_rate || value == hints.sample_frequency,
            "--set gives the graph {}, but its front end would take {} Hz; --sample-frequency={} "
            "makes them agree",
            setting, hints.sample_frequency, value);
  }
}

ImportedGraph FromGraph(const Program& program, const std::string& path, const OnnxHints& hints) {
  ImportedGraph graph = ImportOnnx(path, hints);
  if (graph.takes_samples) {
    RequireOneRate(program, hints);
    const float full_scale = graph.model.CheckedFrontend().full_scale;
    Require(full_scale == hints.full_scale || !program.WasGiven("full-scale"),
            "found --full-scale={}, but the graph takes 16-bit samples", hints.full_scale);
    LINNET_LOG(
        "The graph takes samples: assuming {} Hz, from -{} to {}, with no dither. "
        "--sample-frequency and --full-scale change that.",
        hints.sample_frequency, full_scale, full_scale);
  } else {
    RefuseFlags(program, {"sample-frequency", "full-scale", "pad-left"},
                "a graph that takes samples");
  }
  const bool has_table = graph.model.nnet.MostFrames().has_value();
  if (graph.fixed_frames > 1) {
    LINNET_LOG("The graph takes exactly {} frames; the model takes any number{}",
               graph.fixed_frames, has_table ? " that its table of positions covers" : "");
  }
  LINNET_LOG("The largest difference from the graph's own output is {:.2g}",
             graph.largest_difference);
  return graph;
}

void AddDetector(const std::string& name, Model& model) {
  Require(model.decoder.has_value(),
          "--detector is for a model with an attention decoder; others take one by nnet-transcribe "
          "--vad");
  model.detector = std::make_shared<Model>(Model::Read(name, Device::Cpu()));
  AtPosition(name, [&] {
    model.detector->CheckAsDetector();
    SpeechClass(model.detector->symbols);
  });
}

}  // namespace
}  // namespace linnet

int main(int argc, char** argv) {
  linnet::Program program(
      {"nnet-import",
       "Make a model of an .onnx graph, of a Hugging Face folder of Whisper, Parakeet,\n"
       "Nemotron, wav2vec2 or HuBERT, of a PyTorch state_dict in .safetensors, or of the\n"
       "folder that Kaldi's steps/nnet/train.sh leaves.",
       "FILE-OR-FOLDER MODEL-OUT", "--layers=rnn,fc,log-softmax weights.safetensors final.nnet"});
  linnet::StateDictHints hints;
  linnet::OnnxHints graph_hints;
  linnet::KaldiFeatureHints kaldi_hints;
  bool binary = true;
  std::string detector;
  std::string precision = "fp32";
  program.Add("layers", &hints.layers,
              "A state_dict's modules in order, with relu, tanh, sigmoid, softmax, log-softmax or "
              "length-norm among them");
  program.AddChoice("nonlinearity", &hints.nonlinearity, {"tanh", "relu"},
                    "Of a state_dict's plain RNN");
  linnet::AddOnnxFlags(program, graph_hints);
  program.Add(
      "feature-config", &kaldi_hints.config,
      "For a Kaldi system: the config that its features were made with, such as conf/fbank.conf");
  program.AddChoice("feature-type", &kaldi_hints.type, {"auto", "fbank", "mfcc"},
                    "Their kind; auto goes by the names of their archives and of the config");
  program.Add("detector", &detector,
              "For Whisper: a voice detector to carry, which keeps it from inventing words");
  program.AddChoice("precision", &precision, {"fp32", "fp16", "int8"},
                    "Precision to store the large matrices in, as for nnet-copy");
  program.Add("binary", &binary, "Write the model in binary");
  program.UseOwnConventions();
  return program.Run(argc, argv, 2, 2, [&](const auto& args) {
    const bool is_folder = std::filesystem::is_directory(args[0]);
    const bool is_graph = !is_folder && linnet::NamesOnnx(args[0]);
    linnet::Require(hints.layers.empty() || !(is_folder || is_graph),
                    "--layers is for a state_dict; a graph has its own order");
    if (!is_graph) {
      linnet::RefuseFlags(program,
                          {"output", "set", "time-axis", "shape", "drop-peak-floor",
                           "sample-frequency", "full-scale", "window", "hop", "pad-left"},
                          "an ONNX graph");
    }
    const bool is_kaldi = is_folder && linnet::IsKaldiSystem(args[0]);
    if (!is_kaldi) {
      linnet::RefuseFlags(program, {"feature-config", "feature-type"},
                          "a folder with Kaldi's final.nnet and final.mdl");
    }
    linnet::Model model;
    if (is_kaldi) {
      model = linnet::ImportKaldiSystem(args[0], kaldi_hints);
    } else if (is_folder) {
      model = linnet::ImportHuggingFace(args[0]);
    } else if (is_graph) {
      linnet::ImportedGraph graph = linnet::FromGraph(program, args[0], graph_hints);
      model = std::move(graph.model);
      if (graph.is_quantized && binary && !program.WasGiven("precision")) {
        precision = "int8";
        LINNET_LOG("The graph's weights are quantised, so the model's are stored in int8");
      }
    } else {
      const auto file = linnet::Safetensors::Read(args[0]);
      model.nnet =
          linnet::AtPosition(args[0], [&] { return linnet::ImportStateDict(file, hints); });
    }
    if (!detector.empty()) linnet::AddDetector(detector, model);
    model.Write(args[1], binary, linnet::ParsePrecision(precision));
    LINNET_LOG("Wrote {} components to {}", model.NumComponents(), args[1]);
  });
}
