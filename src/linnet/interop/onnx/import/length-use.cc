#include "linnet/interop/onnx/import/length-use.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "linnet/interop/onnx/import/evaluate.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

using TermKind = LengthTerm::Kind;
using Terms = std::vector<LengthTerm>;

constexpr double kNeverReached = 1 << 30;  // Exporters write such numbers for "no limit".
constexpr int64_t kMostTerms = 256;

LengthTerm FixedTerm(double low, double high) { return {.low = low, .high = high}; }
LengthTerm UnknownTerm() { return {.kind = TermKind::kUnknown}; }
double Magnitude(const LengthTerm& term) { return std::max(-term.low, term.high); }

bool IsOneNumber(const LengthTerm& term) {
  return term.kind == TermKind::kFixed && term.low == term.high;
}

/// Covers both.
LengthTerm Either(const LengthTerm& a, const LengthTerm& b) {
  return {.kind = std::max(a.kind, b.kind),
          .low = std::min(a.low, b.low),
          .high = std::max(a.high, b.high),
          .divisor = a.divisor == b.divisor ? a.divisor : a.divisor * b.divisor,
          .threshold = std::max(a.threshold, b.threshold),
          .obstacle = a.obstacle.empty() ? b.obstacle : a.obstacle,
          .basis = std::min(a.basis, b.basis),
          .switches = a.switches || b.switches};
}

LengthTerm EitherOf(const Terms& terms) {
  LengthTerm all = terms.empty() ? LengthTerm() : terms.front();
  for (size_t index = 1; index < terms.size(); ++index) all = Either(all, terms[index]);
  return all;
}

LengthTerm Times(LengthTerm term, double factor) {
  const double from_low = term.low * factor;
  const double from_high = term.high * factor;
  term.low = std::min(from_low, from_high);
  term.high = std::max(from_low, from_high);
  return term;
}

LengthTerm Plus(const LengthTerm& a, const LengthTerm& b) {
  LengthTerm sum = Either(a, b);
  sum.low = a.low + b.low;
  sum.high = a.high + b.high;
  return sum;
}

/// Frame numbers that are divided make blocks, which no component has.
LengthTerm DividedTerm(const LengthTerm& a, double by) {
  if (std::abs(by) == 1) return Times(a, by);
  if (a.kind != TermKind::kSize || by == 0 || by != std::round(by)) return UnknownTerm();
  LengthTerm quotient = Times(a, 1 / by);
  quotient.divisor *= std::abs(by);
  quotient.threshold = std::max(a.threshold, quotient.divisor);
  return quotient;
}

LengthTerm MultipliedTerm(const LengthTerm& a, const LengthTerm& b) {
  if (!a.Counts()) return MultipliedTerm(b, a);
  if (a.kind == TermKind::kSize && b.kind == TermKind::kSize) return Plus(a, b);
  if (!IsOneNumber(b)) return UnknownTerm();
  if (b.low != std::round(b.low)) return DividedTerm(a, static_cast<float>(1 / b.low));
  LengthTerm product = Times(a, b.low);
  // Multiples that nearly cancel take this long to drift apart.
  if (a.kind == TermKind::kIndex) product.threshold = std::max(a.threshold, std::abs(b.low));
  return product;
}

/// A size that is compared with frame numbers counts rows as they do.
LengthTerm CountingRows(LengthTerm size) {
  if (size.InRows(size.Horizon()) == size.Horizon()) return size;
  size.threshold = size.InRows(size.Horizon());
  size.divisor = 1;
  return size;
}

/// For a step that does one thing where `a` is less than `b`, and another elsewhere. Between sizes,
/// an example shows only one of the two, so the change must come by the first frame.
LengthTerm Switched(const LengthTerm& a, const LengthTerm& b, bool compares) {
  if (IsOneNumber(a) && b.Counts()) return Switched(b, a, compares);
  if (IsOneNumber(b) && std::abs(b.low) >= kNeverReached) return compares ? LengthTerm() : a;
  LengthTerm result = Either(a, b);
  result.threshold = Plus(a, Times(b, -1)).Horizon();
  if (result.kind == TermKind::kIndex) {
    const double threshold = Plus(CountingRows(a), Times(CountingRows(b), -1)).Horizon();
    if (compares) return {.kind = TermKind::kMask, .threshold = threshold};
    return result;
  }
  if (result.threshold > 1) {
    if (!compares) return UnknownTerm();
    return {.kind = TermKind::kMask, .threshold = result.threshold, .switches = true};
  }
  return compares ? LengthTerm() : result;
}

/// For a node with one operand, which counts.
LengthTerm UnaryTerm(const GraphNode& node, DType result_type, const LengthTerm& a) {
  static const std::set<DType> wide = {DType::kInt32, DType::kInt64, DType::kFloat32,
                                       DType::kFloat64};
  const std::string& type = node.Type();
  if (result_type == DType::kBool) return Switched(a, LengthTerm(), /*compares=*/true);
  if (type.starts_with("Cast")) return wide.contains(result_type) ? a : UnknownTerm();
  if (type == "Floor" || type == "Ceil") return a;
  if (type == "Neg") return Times(a, -1);
  if (type == "Relu") return Switched(a, LengthTerm(), /*compares=*/false);
  if (type == "Abs") return Switched(Either(a, Times(a, -1)), LengthTerm(), /*compares=*/false);
  return UnknownTerm();
}

/// For a node with two operands, of which at least one counts.
LengthTerm BinaryTerm(const GraphNode& node, DType result_type, const LengthTerm& a,
                      const LengthTerm& b) {
  const std::string& type = node.Type();
  if (type == "Add") return Plus(a, b);
  if (type == "Sub") return Plus(a, Times(b, -1));
  if (type == "Mul") return MultipliedTerm(a, b);
  if (type == "Div" && IsOneNumber(b)) return DividedTerm(a, b.low);
  if (type == "Mod" && IsOneNumber(b)) return Plus(Times(DividedTerm(a, b.low), 0), Either({}, b));
  if (type == "Min" || type == "Max") return Switched(a, b, /*compares=*/false);
  // PyTorch looks for a -1 in each shape that it expands to.
  if (type == "Equal" && a.kind == TermKind::kSize && IsOneNumber(b) && b.low == -1 &&
      node.inputs[0].Rank() == 1 && (node.inputs[0] >= -1).All().As<bool>())
    return {};
  return result_type == DType::kBool ? Switched(a, b, /*compares=*/true) : UnknownTerm();
}

LengthTerm ElementTerm(const GraphNode& node, DType result_type, const Terms& operands) {
  LengthTerm all = EitherOf(operands);
  if (!all.Counts() || node.Type() == "Where") return all;
  if (operands.size() > 2) return UnknownTerm();
  LengthTerm term = operands.size() == 1 ? UnaryTerm(node, result_type, operands[0])
                                         : BinaryTerm(node, result_type, operands[0], operands[1]);
  if (all.switches && term.kind != TermKind::kFixed) term.switches = true;
  return term;
}

bool AllEqual(const Tensor& values, double number) { return Eq(values, number).All().As<bool>(); }

Sizes WithoutOnes(Sizes shape) {
  std::erase(shape, 1);
  return shape;
}

/// The last place at which a line's value changes.
double LastChange(const Tensor& line) {
  const std::vector<double> values = line.ToVector<double>();
  size_t last = 0;
  for (size_t at = 1; at < values.size(); ++at) {
    if (values[at] != values[at - 1]) last = at;
  }
  return static_cast<double>(last);
}

/// For a part of a stored table, whose extent along these axes varies. The table must be the same
/// all along them, or be a matrix that is the same along each diagonal, as a window's mask is.
LengthTerm PartOfTable(const Tensor& table, const std::vector<int>& axes) {
  if (table.NumElements() == 0) return UnknownTerm();
  const auto is_uniform = [&](int axis) {
    return Eq(table, table.Narrow(axis, 0, 1)).All().As<bool>();
  };
  if (std::ranges::all_of(axes, is_uniform)) return {.kind = TermKind::kMask};
  const Tensor matrix = table.Squeeze();
  if (matrix.Rank() != 2) return UnknownTerm();
  const auto from = [&](int64_t first) {
    return matrix.Narrow(0, first, matrix.Size(0) - 1).Narrow(1, first, matrix.Size(1) - 1);
  };
  if (!Eq(from(0), from(1)).All().As<bool>()) return UnknownTerm();
  return {.kind = TermKind::kMask,
          .threshold = std::max(LastChange(matrix[0]), LastChange(matrix.Select(1, 0)))};
}

/// The largest size among these numbers, apart from those that stand for no limit.
double LargestLimit(const std::vector<double>& numbers) {
  double largest = 0;
  for (const double number : numbers) {
    if (std::abs(number) < kNeverReached) largest = std::max(largest, std::abs(number));
  }
  return largest;
}

/// Works out one result of one node.
class LengthFollower {
 public:
  LengthFollower(const GraphNode& node, const std::vector<LengthUse>& inputs, const Tensor& result)
      : node_(node), inputs_(inputs), result_(result) {}

  LengthUse Follow(size_t output) const {
    const std::string& type = node_.Type();
    if (type == "Shape") return OfShape();
    if (type == "Range") return {true, {OfRange()}};
    if (type == "ConstantOfShape") return {true, {WithPlaces({.kind = TermKind::kMask}, 0)}};
    if (WorksOnElements(node_)) return OfElements();
    const bool only_elements_vary =
        !AnyShapeVaries() && (type == "Concat" || !AnyVariesFrom(1)) && type != "Pad";
    if (OnlyMoves(type) && only_elements_vary) return OfMovedElements(output);
    const bool picks_one = type == "Gather" && result_.NumElements() == 1 && !AnyVariesFrom(1);
    if (OnlyMoves(type) || type == "Trilu" || type == "GatherND")
      return {!picks_one, {OfMovedArray()}};
    if (type == "ScatterND") return {true, {OfMarkedEnd()}};
    if (type == "CumSum") return {true, {OfRunningSum()}};
    if (type == "ReduceProd" && only_elements_vary) return {false, {OfProduct()}};
    if (type == "ReduceSum" && result_.NumElements() == 1 && IsMaskOfOnes())
      return {false, {SizeOfFirstInput(inputs_[0].Summary().threshold)}};
    const bool keeps_its_number = type == "ReduceMax" && node_.inputs[0].NumElements() == 1;
    if (keeps_its_number && only_elements_vary) return inputs_[0];
    return {true, {UnknownTerm()}};
  }

 private:
  bool AnyShapeVaries() const { return std::ranges::any_of(inputs_, &LengthUse::shape_varies); }
  bool AnyVariesFrom(size_t first) const {
    return std::ranges::any_of(std::span(inputs_).subspan(first), &LengthUse::Varies);
  }

  /// Whether the first input is a mask over the frames, and nothing else varies.
  bool IsMask() const {
    return inputs_[0].shape_varies && inputs_[0].Summary().kind == TermKind::kMask &&
           !AnyVariesFrom(1);
  }
  bool IsMaskOfOnes() const { return IsMask() && AllEqual(node_.inputs[0], 1); }

  LengthTerm SizeOfFirstInput(double threshold) const {
    int64_t longest = 1;
    for (const int64_t size : node_.inputs[0].Shape()) longest = std::max(longest, size);
    return {.kind = TermKind::kSize, .threshold = threshold, .basis = static_cast<double>(longest)};
  }

  /// One for all of an input's elements, with the range that they have in the example.
  LengthTerm WholeTerm(size_t input) const {
    const LengthUse& use = inputs_[input];
    if (use.Varies() && !use.shape_varies) return EitherOf(EachTerm(input));
    LengthTerm term = use.Summary();
    const Tensor values = node_.Optional(input);
    if (term.Counts() || !values.Defined() || values.NumElements() == 0) return term;
    const Tensor numbers = values.To(DType::kFloat64);
    term.low = -(-numbers).Max().As<double>();
    term.high = numbers.Max().As<double>();
    return term;
  }

  /// For an input whose shape is fixed.
  Terms EachTerm(size_t input) const {
    Terms terms;
    for (const double value : node_.inputs[input].ToVector<double>()) {
      const bool varies = inputs_[input].VariesAt(terms.size());
      terms.push_back(varies ? inputs_[input].terms[terms.size()] : FixedTerm(value, value));
    }
    return terms;
  }

  /// Numbers an input's elements, from `first` on.
  Tensor Numbered(size_t input, int64_t first) const {
    const Tensor& values = node_.inputs[input];
    return (Tensor::Range(values.NumElements(), Device::Cpu()) + first).View(values.Shape());
  }

  /// Takes in the inputs from `first` on, which give sizes or places.
  LengthTerm WithPlaces(LengthTerm term, size_t first) const {
    for (const LengthUse& use : std::span(inputs_).subspan(first)) {
      if (!use.Varies()) continue;
      const LengthTerm places = use.Summary();
      if (places.kind == TermKind::kUnknown) return places;
      term.threshold = std::max(term.threshold, use.RowsToHorizon());
    }
    return term;
  }

  LengthUse OfShape() const {
    if (!inputs_[0].shape_varies) return {};
    const LengthTerm whole = inputs_[0].Summary();
    LengthTerm size = {.kind = TermKind::kSize, .threshold = whole.threshold};
    if (whole.kind == TermKind::kUnknown) size = whole;
    LengthUse use;
    for (const int64_t found : result_.ToVector<int64_t>()) {
      size.basis = static_cast<double>(found);
      use.terms.push_back(found == 1 && size.Counts() && size.threshold <= 1 ? LengthTerm() : size);
    }
    return use;
  }

  LengthTerm OfRange() const {
    if (inputs_[2].Varies()) return UnknownTerm();
    const auto step = node_.inputs[2].As<double>();
    if (step != std::round(step)) return UnknownTerm();
    LengthTerm indices = Plus({.kind = TermKind::kIndex}, WholeTerm(0));
    indices.threshold = std::max(indices.threshold, std::abs(step));
    return WithPlaces(indices, 0);
  }

  LengthTerm OfProduct() const {
    LengthTerm product = FixedTerm(1, 1);
    for (const LengthTerm& factor : EachTerm(0)) {
      if (IsOneNumber(product) && IsOneNumber(factor)) {
        product = Times(product, factor.low);
      } else {
        product =
            product.Counts() || factor.Counts() ? MultipliedTerm(product, factor) : UnknownTerm();
      }
    }
    return product;
  }

  /// A mask of ones adds up to the frames' numbers, and a mark on the first frame to such a mask.
  LengthTerm OfRunningSum() const {
    if (!IsMask() || result_.NumElements() == 0) return UnknownTerm();
    const double threshold = inputs_[0].Summary().threshold;
    if (IsMaskOfOnes() && node_.Int("reverse", 0) == 0)
      return {.kind = TermKind::kIndex, .low = 0, .high = 1, .threshold = threshold};
    if (AllEqual(result_, 1)) return {.kind = TermKind::kMask, .threshold = threshold};
    return UnknownTerm();
  }

  /// For a mask in which one element is set, at a place that must be the last wherever it varies.
  /// transformers marks the last frame so, having worked out their number from that of the samples.
  LengthTerm OfMarkedEnd() const {
    LengthTerm mask = inputs_[0].Summary();
    if (!inputs_[0].shape_varies || mask.kind != TermKind::kMask || inputs_[1].shape_varies ||
        inputs_[2].Varies() || node_.inputs[1].NumElements() != node_.inputs[1].Size(-1))
      return UnknownTerm();
    const Sizes places = node_.inputs[1].ToVector<int64_t>();
    for (int axis = 0; const LengthTerm& place : EachTerm(1)) {
      const bool is_last = places[axis] == result_.Size(axis) - 1;
      if (place.kind != TermKind::kFixed && (place.kind != TermKind::kSize || !is_last))
        return UnknownTerm();
      const double horizon = place.Counts() ? place.InRows(place.Horizon()) : Magnitude(place);
      mask.threshold = std::max(mask.threshold, horizon);
      ++axis;
    }
    return mask;
  }

  LengthUse OfElements() const {
    // CastLike's second input gives only a type.
    const size_t count = node_.Type() == "CastLike" ? 1 : inputs_.size();
    if (count == 1 && !inputs_[0].Varies()) return {};
    const auto used = std::span(inputs_).first(count);
    if (std::ranges::any_of(used, &LengthUse::shape_varies) || result_.NumElements() > kMostTerms) {
      Terms operands;
      for (size_t input = 0; input < count; ++input) operands.push_back(WholeTerm(input));
      LengthTerm term = ElementTerm(node_, result_.Type(), operands);
      term.kind = std::max(term.kind, TermKind::kMask);
      return {true, {term}};
    }
    std::vector<Terms> operands(result_.NumElements());
    for (size_t input = 0; input < count; ++input) {
      if (!node_.inputs[input].Defined()) continue;
      const Terms terms = EachTerm(input);
      const Sizes sources = Numbered(input, 0).Expand(result_.Shape()).ToVector<int64_t>();
      for (size_t at = 0; at < sources.size(); ++at) operands[at].push_back(terms[sources[at]]);
    }
    LengthUse use;
    for (const Terms& element : operands)
      use.terms.push_back(ElementTerm(node_, result_.Type(), element));
    return use;
  }

  /// The node moves the terms as it does the elements.
  LengthUse OfMovedElements(size_t output) const {
    if (result_.NumElements() > kMostTerms) return {true, {OfMovedArray()}};
    GraphNode on_numbers = node_;
    Terms terms;
    for (size_t input = 0; input < (node_.Type() == "Concat" ? inputs_.size() : 1); ++input) {
      on_numbers.inputs[input] = Numbered(input, std::ssize(terms));
      std::ranges::copy(EachTerm(input), std::back_inserter(terms));
    }
    LengthUse use;
    for (const int64_t source : EvaluateMove(on_numbers)[output].ToVector<int64_t>())
      use.terms.push_back(terms[source]);
    return use;
  }

  /// How far the node's fixed numbers move an array's elements, or where they cut it.
  double FixedShift() const {
    std::vector<double> numbers;
    for (const char* name : {"starts", "ends", "pads", "split"}) {
      for (const int64_t number : node_.Ints(name)) numbers.push_back(static_cast<double>(number));
    }
    for (size_t input = 1; input < inputs_.size(); ++input) {
      const Tensor& values = node_.inputs[input];
      if (!values.Defined() || (node_.Type() == "Pad" && input > 1)) continue;
      for (size_t at = 0; const double number : values.ToVector<double>()) {
        if (!inputs_[input].VariesAt(at)) numbers.push_back(number);
        ++at;
      }
    }
    return LargestLimit(numbers);
  }

  LengthTerm OfJoinedArrays() const {
    LengthTerm all = WholeTerm(0);
    double shift = 0;
    for (size_t input = 0; input < inputs_.size(); ++input) {
      if (input > 0) all = Either(all, WholeTerm(input));
      const int64_t size = node_.inputs[input].Size(node_.Axis(0, result_.Rank()));
      if (!inputs_[input].shape_varies) shift += static_cast<double>(size);
    }
    all.threshold += shift;
    return all;
  }

  LengthTerm OfPartOfTable() const {
    const Tensor& table = node_.inputs[0];
    if (node_.Type() == "Gather") return PartOfTable(table, {node_.Axis(0, table.Rank())});
    if (node_.Type() != "Slice") return UnknownTerm();
    std::vector<int> axes = CheckedAxes(node_.Ints("axes", 3), table.Rank());
    while (std::ssize(axes) < node_.Required(1).NumElements())
      axes.push_back(static_cast<int>(axes.size()));
    return PartOfTable(table, axes);
  }

  LengthTerm OfCutArray() const {
    LengthTerm term = inputs_[0].Varies() ? WholeTerm(0) : OfPartOfTable();
    if (inputs_[0].Varies() && !inputs_[0].shape_varies) return UnknownTerm();
    if (term.Counts() && (node_.Type() == "Pad" || node_.Type() == "Trilu")) return UnknownTerm();
    term.threshold += FixedShift();
    // The last frame's number is a size, and the last frame's mask is a switch.
    if (result_.NumElements() == 1 && term.kind != TermKind::kUnknown)
      return term.Counts() ? SizeOfFirstInput(term.Horizon()) : UnknownTerm();
    return term;
  }

  /// Whether it only adds axes, drops them, or repeats values along those of size 1.
  bool KeepsItsAxes() const {
    const Sizes& before = node_.inputs[0].Shape();
    if (node_.Type() != "Tile") return WithoutOnes(before) == WithoutOnes(result_.Shape());
    for (int axis = 0; const int64_t size : before) {
      if (size != 1 && size != result_.Size(axis)) return false;
      ++axis;
    }
    return true;
  }

  LengthTerm OfMovedArray() const {
    static const std::set<std::string> cuts = {"Slice", "Gather", "GatherND",
                                               "Split", "Pad",    "Trilu"};
    static const std::set<std::string> regroups = {"Reshape", "Flatten", "Tile"};
    const std::string& type = node_.Type();
    LengthTerm term;
    if (type == "Concat") {
      term = OfJoinedArrays();
    } else if (regroups.contains(type) && !KeepsItsAxes()) {
      term = Either(inputs_[0].Summary(), UnknownTerm());
    } else {
      term = WithPlaces(cuts.contains(type) ? OfCutArray() : WholeTerm(0), 1);
    }
    term.kind = std::max(term.kind, TermKind::kMask);
    return term;
  }

  const GraphNode& node_;
  const std::vector<LengthUse>& inputs_;
  const Tensor& result_;
};

}  // namespace

double LengthTerm::Horizon() const {
  return Counts() ? std::max(threshold, Magnitude(*this) * divisor) : threshold;
}

double LengthTerm::InRows(double horizon) const {
  const bool is_shown = kind == Kind::kSize && basis < HUGE_VAL && basis >= 2 * horizon;
  // It stays over 1, which is how later steps know that it changes anywhere.
  return is_shown ? std::min(horizon, std::max(horizon / divisor, 2.0)) : horizon;
}

LengthUse LengthUse::OfSizes(const Tensor& sizes, const std::vector<bool>& varies) {
  LengthUse use;
  if (std::ranges::count(varies, true) == 0) return use;
  if (sizes.NumElements() > kMostTerms) return {true, {{.kind = TermKind::kSize}}};
  const std::vector<double> found = sizes.ToVector<double>();
  use.terms.resize(varies.size());
  for (size_t index = 0; index < varies.size(); ++index) {
    if (varies[index]) use.terms[index] = {.kind = TermKind::kSize, .basis = found[index]};
  }
  return use;
}

bool LengthUse::VariesAt(size_t element) const {
  return shape_varies || (element < terms.size() && terms[element].kind != TermKind::kFixed);
}

LengthTerm LengthUse::Summary() const {
  Terms varying = terms;
  std::erase_if(varying, [](const LengthTerm& term) { return term.kind == TermKind::kFixed; });
  LengthTerm all = EitherOf(varying);
  if (all.switches) all.kind = TermKind::kUnknown;
  return all;
}

double LengthUse::RowsToHorizon() const {
  double rows = 0;
  for (const LengthTerm& term : terms) rows = std::max(rows, term.InRows(term.Horizon()));
  return rows;
}

LengthUse FollowLength(const GraphNode& node, const std::vector<LengthUse>& inputs,
                       const Tensor& result, size_t output) {
  if (std::ranges::none_of(inputs, &LengthUse::Varies)) return {};
  LengthUse use = LengthFollower(node, inputs, result).Follow(output);
  if (use.Summary().kind == TermKind::kFixed) return {};
  std::string obstacle;
  for (const LengthUse& input : inputs) {
    if (obstacle.empty()) obstacle = input.Summary().obstacle;
  }
  for (LengthTerm& term : use.terms) {
    if (term.kind == TermKind::kUnknown || term.switches)
      term.obstacle = obstacle.empty() ? node.Label() : obstacle;
  }
  if (use.Summary().kind == TermKind::kUnknown) use.table = FollowTable(node, inputs, result);
  return use;
}

}  // namespace linnet
