#include "linnet/hmm/lattice.h"

#include <optional>

#include "linnet/base/text.h"
#include "linnet/hmm/fst-header.h"
#include "linnet/hmm/full/lattice-builder.h"
#include "linnet/io/reader.h"

namespace linnet {
namespace {

using Weight = LatticeBuilder::Weight;

template <typename Number>
Number Parse(std::string_view text, std::string_view expected) {
  const auto value = ParseNumber<Number>(text);
  if (!value) throw Error("{}", Mismatch(text, expected));
  return *value;
}

Weight ParseWeight(std::string_view text) {
  const std::vector<std::string> parts = Split(text, ",");
  if (parts.size() != 2 && parts.size() != 3)
    throw Error("{}", Mismatch(text, "graph,acoustic or graph,acoustic,ids"));
  return {Parse<float>(parts[0], "a cost"), Parse<float>(parts[1], "a cost"),
          parts.size() == 3 ? ParseInts(parts[2], "_") : std::vector<int>()};
}

/// A state and a weight; or two states, one label (compact) or two (plain), and a weight.
int64_t AddLine(std::vector<std::string> fields, LatticeBuilder& builder) {
  Weight weight;
  if (fields.size() > 1 && fields.back().find(',') != std::string::npos) {
    weight = ParseWeight(fields.back());
    fields.pop_back();
  }
  const auto from = Parse<int64_t>(fields[0], "a state");
  if (fields.size() == 1) {
    builder.AddFinal(from, weight);
    return from;
  }
  Require(fields.size() == 3 || fields.size() == 4,
          "found {} fields before the weight, expected 1, 3 or 4", fields.size());
  if (fields.size() == 4) weight.transition_ids = {Parse<int>(fields[2], "a transition-id")};
  builder.AddArc(from, Parse<int64_t>(fields[1], "a state"), weight);
  return from;
}

Lattice ReadText(Input& input) {
  std::string line;
  // In an archive, the rest of the key's line comes first.
  while (IsSpace(input.Peek()) && input.Get() != '\n') {
  }
  LatticeBuilder builder;
  std::optional<int64_t> start;
  for (std::string position = input.Position(); input.ReadLine(line) && !Trim(line).empty();
       position = input.Position()) {
    const int64_t from = AtPosition(position, [&] { return AddLine(Split(line), builder); });
    start = start.value_or(from);
  }
  return start ? builder.Finish(*start) : Lattice();
}

std::vector<int> ReadTransitionIds(Reader& reader) {
  const auto count = reader.ReadRaw<int32_t>();
  Require(count >= 0, "found a count of {} in a lattice, expected 0 or more", count);
  return reader.ReadRawArray<int32_t>(count);
}

Weight ReadWeight(Reader& reader, bool compact) {
  return {reader.ReadRaw<float>(), reader.ReadRaw<float>(),
          compact ? ReadTransitionIds(reader) : std::vector<int>()};
}

/// OpenFst's vector format.
Lattice ReadBinary(Reader& reader) {
  const FstHeader header = FstHeader::Read(reader);
  const bool compact = header.arc_type == "compactlattice44";
  Require(header.container == "vector" && (compact || header.arc_type == "lattice4"),
          "found an FST of type {} with {} arcs, expected a lattice", Quoted(header.container),
          Quoted(header.arc_type));
  LatticeBuilder builder;
  for (int64_t state = 0; state < header.states; ++state) {
    builder.AddFinal(state, ReadWeight(reader, compact));
    for (auto left = reader.ReadRaw<int64_t>(); left > 0; --left) {
      const auto input_label = reader.ReadRaw<int32_t>();
      reader.ReadRaw<int32_t>();  // The word.
      Weight weight = ReadWeight(reader, compact);
      if (!compact) weight.transition_ids = {input_label};
      builder.AddArc(state, reader.ReadRaw<int32_t>(), weight);
    }
  }
  return builder.Finish(header.start);
}

}  // namespace

void ReadValue(ValueSource& source, Lattice& value) {
  Reader reader(source.input);
  value = reader.Located([&] {
    return source.input.TrySkip(FstHeader::kMagic) ? ReadBinary(reader) : ReadText(source.input);
  });
}

}  // namespace linnet
