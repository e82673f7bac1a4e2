// Comparisons with PyTorch's results, from the folder that LINNET_TORCH_CASES names.
#include <cstdlib>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "linnet/matrix/sequence-ops.h"
#include "linnet/rnn/recurrent-pass.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

namespace fs = std::filesystem;

using Tensors = std::map<std::string, Plain>;

template <typename T>
void Decode(const char* bytes, Plain& tensor) {
  std::vector<T> stored(tensor.values.size());
  std::memcpy(stored.data(), bytes, stored.size() * sizeof(T));
  tensor.values.assign(stored.begin(), stored.end());
}

/// Each tensor as a matrix whose columns are its last axis.
Tensors ReadSafetensors(const fs::path& path) {
  const std::string bytes = ReadFile(path);
  uint64_t size = 0;
  std::memcpy(&size, bytes.data(), sizeof(size));
  const auto header = nlohmann::json::parse(bytes.substr(8, size));
  Tensors tensors;
  for (const auto& [name, entry] : header.items()) {
    if (!entry.contains("shape")) continue;
    const std::vector<int> shape = entry["shape"];
    Plain tensor(std::accumulate(shape.begin(), shape.end() - 1, 1, std::multiplies()),
                 shape.back());
    const std::map<std::string, void (*)(const char*, Plain&)> decoders = {
        {"F32", Decode<float>},
        {"F64", Decode<double>},
        {"I64", Decode<int64_t>},
        {"I32", Decode<int32_t>}};
    decoders.at(entry["dtype"])(bytes.data() + 8 + size + entry["data_offsets"][0].get<size_t>(),
                                tensor);
    tensors.emplace(name, tensor);
  }
  return tensors;
}

std::vector<int> Ints(const Plain& tensor) { return {tensor.values.begin(), tensor.values.end()}; }

/// From PyTorch's padded (time, batch, feature) to one sequence after another.
Plain Unpadded(const Plain& padded, const std::vector<int>& lengths) {
  std::vector<int> rows;
  for (int s = 0; s < std::ssize(lengths); ++s) {
    for (int t = 0; t < lengths[s]; ++t) rows.push_back(t * static_cast<int>(lengths.size()) + s);
  }
  return {static_cast<int>(rows.size()), padded.cols,
          [&](int r, int c) { return padded(rows[r], c); }};
}

fs::path CasesFolder() {
  const char* folder = std::getenv("LINNET_TORCH_CASES");
  if (folder == nullptr)
    ReportSkipped("LINNET_TORCH_CASES does not name a folder of PyTorch's results");
  return folder != nullptr ? folder : "";
}

TEST_CASE("CTC gives PyTorch's losses and gradient", "[torch]") {
  const fs::path folder = CasesFolder();
  if (folder.empty()) return;
  const Tensors want = ReadSafetensors(folder / "ctc.safetensors");
  const std::vector<int> lengths = Ints(want.at("lengths"));
  std::vector<std::vector<int>> labels;
  for (const int count : Ints(want.at("target_lengths"))) {
    labels.push_back(Ints(want.at("targets").Rows(static_cast<int>(labels.size()), 1)));
    labels.back().resize(count);
  }
  for (const Setup& setup : Setups()) {
    CAPTURE(setup);
    const MatrixBuffer logits = setup.Make(Unpadded(want.at("logits"), lengths));
    MatrixBuffer diff = logits;
    MatrixBuffer losses = setup.Make(want.at("loss"));
    SetZero(losses);
    Ctc().Evaluate(logits, SequenceLayout(lengths), labels,
                   losses.View().Reshaped(losses.NumCols(), 1), diff);
    CHECK(Distance(losses, want.at("loss")) < 1e-5);
    CHECK(Distance(diff, Unpadded(want.at("grad.logits"), lengths)) < 1e-5);
  }
}

/// One of PyTorch's modules, run as its layers and directions from given states.
class Module {
 public:
  Module(const fs::path& folder, const Setup& setup)
      : setup_(setup),
        want_(ReadSafetensors(folder / "packed.safetensors")),
        lengths_(Ints(want_.at("lengths"))),
        layout_(lengths_) {
    const auto config = nlohmann::json::parse(ReadFile(folder / "config.json"));
    const std::map<std::string, Cell::Kind> kinds = {
        {"LSTM", Cell::Kind::kLstm}, {"GRU", Cell::Kind::kGru}, {"RNN", Cell::Kind::kTanh}};
    cell_.kind =
        config.value("nonlinearity", "") == "relu" ? Cell::Kind::kRelu : kinds.at(config["cell"]);
    directions_ = config.value("bidirectional", false) ? 2 : 1;
    parts_.resize(static_cast<size_t>(config.value("num_layers", 1)) * directions_);
    const Tensors weights = ReadSafetensors(folder / "weights.safetensors");
    for (int index = 0; index < std::ssize(parts_); ++index) {
      RecurrentWeights& w = parts_[index].weights;
      for (const auto& [kind, parameter] : {std::pair{"weight_ih", &w.input},
                                            {"weight_hh", &w.recurrent},
                                            {"bias_ih", &w.input_bias},
                                            {"bias_hh", &w.recurrent_bias},
                                            {"weight_hr", &w.projection}}) {
        const std::string name = fmt::format("{}_l{}{}", kind, index / directions_,
                                             index % directions_ == 1 ? "_reverse" : "");
        if (!weights.contains(name)) continue;
        parameter->Reset(setup.Make(weights.at(name)));
        names_.push_back(name);
        parameters_.push_back(parameter);
      }
    }
    REQUIRE(names_.size() == weights.size());
  }

  void CheckForward() {
    MatrixBuffer in = Frames("x");
    const int width = want_.at("h_0").cols;
    MatrixBuffer out;
    for (int index = 0; index < std::ssize(parts_); ++index) {
      const int direction = index % directions_;
      RecurrentState state = State(index, "h_0", "c_0");
      out.Resize(in.NumRows(), directions_ * width, in);
      parts_[index].pass.Forward(cell_, parts_[index].weights, Order(direction),
                                 {.training = true, .keep_for_backward = true}, in, &state,
                                 out.View().Cols(direction * width, width));
      CheckState(state, State(index, "h_n", "c_n"));
      if (direction == directions_ - 1) in = out;
    }
    CHECK(Distance(out, Frames("y")) < 1e-5);
  }

  void CheckBackward() {
    Gradients gradients(parameters_);
    MatrixBuffer out_diff = Frames("grad.y");
    const int width = want_.at("h_0").cols;
    MatrixBuffer in_diff;
    for (int index = static_cast<int>(parts_.size()) - 1; index >= 0; --index) {
      const int direction = index % directions_;
      auto& [weights, pass] = parts_[index];
      RecurrentState state = State(index, "grad.h_n", "grad.c_n");
      pass.Backward(cell_, weights, Order(direction),
                    out_diff.View().Cols(direction * width, width), &state, gradients, true);
      CheckState(state, State(index, "grad.h_0", "grad.c_0"));
      pass.InputDiff(Order(direction),
                     in_diff.Resize(out_diff.NumRows(), weights.input.Value().NumCols(), out_diff),
                     direction == directions_ - 1 ? Write::kSet : Write::kAdd);
      if (direction == 0) out_diff = in_diff;
    }
    CHECK(Distance(in_diff, Frames("grad.x")) < 1e-5);
    for (size_t i = 0; i < names_.size(); ++i) {
      CAPTURE(names_[i]);
      CHECK(Distance(gradients.Of(*parameters_[i]).value_or(MatrixView()),
                     want_.at("grad." + names_[i])) < 1e-5);
    }
  }

 private:
  struct Part {
    RecurrentWeights weights;
    RecurrentPass pass;
  };

  MatrixBuffer Frames(const std::string& name) const {
    return setup_.Make(Unpadded(want_.at(name), lengths_));
  }
  const TimeOrder& Order(int direction) const {
    return layout_.Order(static_cast<Direction>(direction), setup_.device);
  }
  RecurrentState State(int index, const std::string& output, const std::string& cell) const {
    const auto rows = [&](const std::string& name) {
      return setup_.Make(want_.at(name).Rows(index * layout_.NumStreams(), layout_.NumStreams()));
    };
    return {rows(output), cell_.CarriesState() ? rows(cell) : MatrixBuffer()};
  }
  static void CheckState(const RecurrentState& got, const RecurrentState& want) {
    CHECK(Distance(got.output, want.output) < 1e-5);
    CHECK(Distance(got.cell, want.cell) < 1e-5);
  }

  Setup setup_;
  Tensors want_;
  std::vector<int> lengths_;
  SequenceLayout layout_;
  Cell cell_;
  int directions_ = 1;
  std::vector<Part> parts_;
  std::vector<std::string> names_;
  std::vector<const Parameter*> parameters_;
};

TEST_CASE("the time loop gives PyTorch's outputs, states and gradients", "[torch]") {
  const fs::path folder = CasesFolder();
  if (folder.empty()) return;
  int modules = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (!entry.is_directory()) continue;
    ++modules;
    for (const Setup& setup : Setups()) {
      CAPTURE(entry.path(), setup);
      Module module(entry.path(), setup);
      module.CheckForward();
      module.CheckBackward();
    }
  }
  CHECK(modules > 0);
}

}  // namespace
}  // namespace linnet::test
