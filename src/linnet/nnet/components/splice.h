#pragma once

#include <algorithm>

#include "linnet/base/text.h"
#include "linnet/matrix/ops/sequences.h"
#include "linnet/nnet/component.h"

namespace linnet::components {

/// Reads items `a`, `a:b` and `a:step:b`, ends included, up to </BuildVector>.
inline void ReadBuiltVector(Reader& reader, std::string_view /*name*/, void* target) {
  auto& values = *static_cast<std::vector<int>*>(target);
  while (!reader.TryToken("</BuildVector>")) {
    const std::string item = reader.ReadToken("</BuildVector>");
    const std::vector<int> parts = ParseInts(item, ":");
    const int step = parts.size() == 3 ? parts[1] : 1;
    const int64_t span = parts.empty() ? 0 : int64_t{parts.back()} - parts.front();
    Require(!parts.empty() && parts.size() <= 3 && step != 0 && span * step >= 0,
            "found {}, expected a, a:b or a:step:b that leads from a to b", Quoted(item));
    RequireDim("the length of the list", std::ssize(values) + span / step + 1);
    for (int i = 0; i <= span / step; ++i)
      values.push_back(static_cast<int>(parts.front() + int64_t{i} * step));
  }
}

/// Lists all the fields of a component that is one list of integers.
inline void DescribeIntList(std::string_view name, std::vector<int>& values, Fields& fields) {
  fields.Option("<ReadVector>", &values, "the list in brackets", Fields::Use::kPrototype);
  fields.Option("<BuildVector>", TaggedValues::Custom{&values, ReadBuiltVector},
                "the list as items `a`, `a:b` or `a:step:b`, then `</BuildVector>`",
                Fields::Use::kPrototype);
  fields.EndOptions();
  if (Reader* reader = fields.Reading()) {
    Require(!reader->Source().StartsWith("DV "),
            "found the list as a vector of doubles, which Linnet does not read. It belongs to "
            "Kaldi before 2015.");
  }
  fields.Value(name, &values);
}

/// Sets frames at fixed offsets side by side. Beyond a sequence's ends, its edge frames repeat.
class Splice final : public ComponentImpl<Splice> {
 public:
  bool LooksAcrossFrames() const override {
    return std::ranges::count(offsets_, 0) != std::ssize(offsets_);
  }

  FrameContext GetContext() const override {
    const auto [first, last] = std::ranges::minmax(offsets_);
    return {-int64_t{std::min(first, 0)}, std::max(last, 0)};
  }

  void Describe(Fields& fields) override {
    DescribeIntList("frame_offsets", offsets_, fields);
    DeriveOutputDim(std::ssize(offsets_) * InputDim(), "the inputs times the number of offsets");
  }

 private:
  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    for (int i = 0; i < std::ssize(offsets_); ++i)
      ShiftFrames(in, pass.layout, offsets_[i], out.Cols(i * InputDim(), InputDim()), pass.origin);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    if (args.in_diff.Empty()) return;
    SetZero(args.in_diff);
    for (int i = 0; i < std::ssize(offsets_); ++i) {
      ShiftFramesBackward(args.out_diff.Cols(i * InputDim(), InputDim()), pass.layout, offsets_[i],
                          args.in_diff);
    }
  }

  std::vector<int> offsets_;
};

}  // namespace linnet::components
