#include "support/networks.h"

#include <boost/algorithm/string/replace.hpp>

#include "linnet/base/text.h"
#include "linnet/matrix/ops/basic.h"
#include "support/scratch.h"

namespace linnet::test {
namespace {

/// Some lines of a prototype, and the width of what they give.
struct Layers {
  std::string text;
  int outputs;
};

class Designer {
 public:
  explicit Designer(uint64_t seed) : random_(seed) {}

  Blueprint Design() {
    const std::string prototype = Chain(From(1, 6), From(2, 4)).text;
    return {prototype, files_};
  }

  /// With branches, strides and attention among the others.
  Blueprint DesignBranched() {
    Layers chain{"", From(1, 6)};
    for (int count = From(2, 3); count > 0; --count) {
      const int width = chain.outputs;
      const int family = From(0, 4);
      const Layers next = family == 0   ? Window(width, From(1, 3))
                          : family == 1 ? Residual(width)
                          : family == 2 ? TwoStridedBranches(width)
                          : family == 3 ? Attended(width)
                                        : Chain(width, 1);
      chain = {chain.text + next.text, next.outputs};
    }
    return {chain.text, files_};
  }

 private:
  int From(int low, int high) { return low + random_.Below(high - low + 1); }
  char Flag() { return random_.Below(2) == 0 ? 'T' : 'F'; }
  std::string OneOf(std::string_view words) {
    const std::vector<std::string> all = Split(words);
    return all[random_.Below(static_cast<int>(all.size()))];
  }

  static Layers Line(std::string_view marker, int inputs, int outputs,
                     const std::string& options = "") {
    return {fmt::format("{} <InputDim> {} <OutputDim> {} {}\n", marker, inputs, outputs, options),
            outputs};
  }

  /// Gives a layer the width that it needs, and values without ties.
  static Layers AfterAffine(int inputs, int width, const Layers& layers) {
    return {Line("<AffineTransform>", inputs, width).text + layers.text, layers.outputs};
  }

  Layers Chain(int inputs, int count) {
    Layers chain{"", inputs};
    for (int index = 0; index < count; ++index) {
      const int family = From(0, nested_ ? 3 : 4);
      const int width = chain.outputs;
      const Layers next = family == 0   ? OfEachFrame(width)
                          : family == 1 ? Recurrent(width)
                          : family == 2 ? AcrossFrames(width)
                          : family == 3 ? AcrossColumns(width)
                                        : Nested(width);
      chain = {chain.text + next.text, next.outputs};
    }
    return chain;
  }

  Layers OfEachFrame(int inputs) {
    const int outputs = From(2, 19);
    switch (From(0, 3)) {
      case 0: return Line(OneOf("<AffineTransform> <LinearTransform>"), inputs, outputs);
      case 1:
        return Line(OneOf("<Sigmoid> <Tanh> <Softmax> <LogSoftmax> <AddShift> <Rescale> <Dropout>"),
                    inputs, inputs);
      case 2:
        return AfterAffine(inputs, outputs, Line("<LayerNorm>", outputs, outputs, "<Epsilon> 0.1"));
      default:
        return AfterAffine(inputs, outputs,
                           Line(OneOf("<RectifiedLinear> <ParametricRelu> <LengthNormComponent>"),
                                outputs, outputs));
    }
  }

  Layers Recurrent(int inputs) {
    const int outputs = 2 * From(1, 3);
    const int cells = From(1, 5);
    const char both_ways = Flag();
    const std::string torch = fmt::format("<Bidirectional> {} <HasBias> {}", both_ways, Flag());
    switch (From(0, 3)) {
      case 0: return Line(OneOf("<Rnn> <Lstm> <Gru>"), inputs, outputs, torch);
      case 1: return Line("<Lstm>", inputs, outputs, fmt::format("{} <CellDim> {}", torch, cells));
      case 2:
        return Line(OneOf("<LstmProjected> <BlstmProjected>"), inputs, outputs,
                    fmt::format("<CellDim> {}", cells));
      default: return Line(OneOf("<RecurrentComponent> <GruStreams>"), inputs, outputs);
    }
  }

  Layers AcrossFrames(int inputs) {
    const int order = From(1, 4);
    const int stride = From(1, 3);
    const int outputs = From(1, 5);
    switch (From(0, 5)) {
      case 0:
        return Line("<Splice>", inputs, 2 * inputs,
                    fmt::format("<ReadVector> [ {} {} ]", -order, stride - 2));
      case 1:
        return Line("<Fsmn>", inputs, inputs,
                    fmt::format("<LOrder> {} <LStride> {} <ROrder> {}", order, stride, From(0, 2)));
      case 2:
        return Line(OneOf("<DeepFsmn> <UniDeepFsmn>"), inputs, inputs,
                    fmt::format("<HidSize> {} <LOrder> {}", outputs, order));
      case 3: return Line("<SimpleSentenceAveragingComponent>", inputs, inputs);
      case 4: return Line("<StatisticsPooling>", inputs, 2 * inputs, "<Epsilon> 0.1");
      default:
        return Line(
            "<TimeConvolution>", inputs, outputs,
            fmt::format("<KernelSize> {} <Dilation> {} <Causal> {}", order, stride, Flag()));
    }
  }

  Layers AcrossColumns(int inputs) {
    const int size = From(1, 3);
    const int step = From(1, 2);
    const int places = From(1, 3);
    const int depth = From(1, 3);
    const int span = size + step * (places - 1);
    switch (From(0, 2)) {
      case 0:
        return Line("<Copy>", inputs, 3,
                    fmt::format("<ReadVector> [ {0} {1} {0} ]", inputs, From(1, inputs)));
      case 1:
        return AfterAffine(
            inputs, span * depth,
            Line("<ConvolutionalComponent>", span * depth, 2 * places,
                 fmt::format("<PatchDim> {} <PatchStep> {} <PatchStride> {}", size, step, span)));
      default:
        return AfterAffine(
            inputs, span * depth,
            Line(OneOf("<MaxPoolingComponent> <AveragePoolingComponent>"), span * depth,
                 places * depth,
                 fmt::format("<PoolSize> {} <PoolStep> {} <PoolStride> {}", size, step, depth)));
    }
  }

  /// It gives a row for each `stride` frames or part of them, whatever its size.
  Layers Window(int inputs, int stride) {
    const int taps = From(1, 4);
    const bool pools = From(0, 2) == 0;
    const int dilation = pools ? 1 : From(1, 2);
    const int padding = (taps - 1) * dilation;
    const int left = From(0, padding);
    const std::string window =
        fmt::format("<KernelSize> {} <Stride> {} <Dilation> {} <PadLeft> {} <PadRight> {}", taps,
                    stride, dilation, left, padding - left);
    if (pools)
      return Line("<MeanPooling>", inputs, inputs,
                  fmt::format("{} <CountPadding> {}", window, Flag()));
    if (Flag() == 'T') return Line("<Convolution>", inputs, From(1, 5), window);
    return Line("<Convolution>", inputs, inputs, fmt::format("{} <Groups> {}", window, inputs));
  }

  Layers Attended(int inputs) {
    const int heads = From(1, 2);
    const int width = 2 * heads * From(1, 2);
    const std::string past = OneOf("-1 0 1 5");
    const std::string future = OneOf("-1 0 0 2");
    return AfterAffine(inputs, 3 * width,
                       Line("<Attention>", 3 * width, width,
                            fmt::format("<Heads> {} <Past> {} <Future> {} <RotaryBase> {}", heads,
                                        past, future, OneOf("0 50"))));
  }

  std::string NewName() { return fmt::format("value{}", names_++); }

  static std::string Keep(int inputs, const std::string& name) {
    return Line("<Keep>", inputs, inputs, "<As> " + name).text;
  }

  Layers Residual(int inputs) {
    const std::string name = NewName();
    const int family = From(0, 3);
    const Layers inner = family == 0   ? Window(inputs, 1)
                         : family == 1 ? Attended(inputs)
                         : family == 2 ? Line("<SequencePooling>", inputs, inputs)
                                       : Chain(inputs, 1);
    const std::string activation = OneOf("<Gelu> <Silu> <Elu> <Tanh> <Dropout>");
    return {
        fmt::format("{}{}<AffineTransform> <OutputDim> {}\n{}\n{} <From> {}\n", Keep(inputs, name),
                    inner.text, inputs, activation, OneOf("<Add> <Multiply>"), name),
        inputs};
  }

  Layers TwoStridedBranches(int inputs) {
    const std::string start = NewName();
    const std::string end = NewName();
    const int stride = From(1, 3);
    const Layers left = Window(inputs, stride);
    const Layers right = Window(inputs, stride);
    return {fmt::format("{}{}<Keep> <As> {}\n<Take> <From> {}\n{}<Append> <From> {}\n",
                        Keep(inputs, start), left.text, end, start, right.text, end),
            left.outputs + right.outputs};
  }

  /// Its text is the name of a new file.
  Layers Branch(int inputs) {
    nested_ = true;
    const Layers chain = Chain(inputs, From(1, 2));
    nested_ = false;
    const std::string name = fmt::format("branch-{}.proto", files_.size());
    files_[name] = chain.text;
    return {name, chain.outputs};
  }

  Layers Nested(int inputs) {
    if (inputs == 1 || Flag() == 'T') {
      const Layers inner = Branch(inputs);
      return Line("<SentenceAveragingComponent>", inputs, inner.outputs + inputs,
                  "<NestedNnetProto> " + inner.text);
    }
    const int cut = From(1, inputs - 1);
    const Layers left = Branch(cut);
    const Layers right = Branch(inputs - cut);
    return Line("<ParallelComponent>", inputs, left.outputs + right.outputs,
                fmt::format("<NestedNnetProto> {} {} </NestedNnetProto>", left.text, right.text));
  }

  Random random_;
  std::map<std::string, std::string> files_;
  bool nested_ = false;
  int names_ = 0;
};

}  // namespace

Nnet Blueprint::Build(const Setup& setup) const {
  const Scratch scratch;
  for (const auto& [name, text] : files) WriteFile(name, text);
  WriteFile("main.proto", prototype);
  Nnet nnet = setup.Init(ReadFile("main.proto"));
  for (uint64_t seed = 10; const ParameterSlot& slot : nnet.Parameters()) {
    const MatrixView value = slot.parameter->Edit();
    Copy(RandomPlain(value.NumRows(), value.NumCols(), ++seed, 0.8).View(), value);
    if (slot.name.ends_with("running_var")) ScaleAndShift(value, 1, 1, value);
  }
  return nnet;
}

std::ostream& operator<<(std::ostream& out, const Blueprint& blueprint) {
  out << blueprint.prototype;
  for (const auto& [name, text] : blueprint.files) out << '\n' << name << ":\n" << text;
  return out;
}

std::vector<Blueprint> SingleComponents() {
  std::vector<Blueprint> blueprints;
  for (const std::string& line : Split(ReadFile(TestsFolder() / "support/examples.txt"), "\n"))
    blueprints.push_back({boost::replace_all_copy(line, " / ", "\n"),
                          {{"nested.proto", ReadFile(TestsFolder() / "support/nested.proto")}}});
  return blueprints;
}

std::vector<Blueprint> Blueprints() {
  constexpr int kRandomNetworks = 30;
  std::vector<Blueprint> blueprints = SingleComponents();
  for (int seed = 0; seed < kRandomNetworks; ++seed) {
    blueprints.push_back(Designer(seed).Design());
    blueprints.push_back(Designer(seed).DesignBranched());
  }
  return blueprints;
}

}  // namespace linnet::test
