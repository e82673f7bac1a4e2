#include "linnet/model/transducer.h"

#include "linnet/base/text.h"
#include "linnet/nnet/file/stored-form.h"

namespace linnet {
namespace {

/// The list that reading and writing follow.
std::vector<std::pair<std::string_view, TaggedValues::Target>> SettingsOf(Transducer& transducer) {
  return {{"<MostPerRow>", &transducer.most_per_row},
          {"<Durations>", &transducer.durations},
          {"<ChunkSizes>", &transducer.chunk_sizes}};
}

void CheckCounts(std::string_view name, const std::vector<int>& counts, int least) {
  constexpr int kMost = 10000;
  for (const int count : counts) {
    Require(count >= least && count <= kMost, "found {} for {}, expected {} to {}", count, name,
            least, kMost);
  }
}

/// A search gives each network one row at a time, and needs its output at once.
void CheckAnswersEachRow(std::string_view name, const Nnet& nnet) {
  const FrameContext context = nnet.GetContext();
  Require(
      !nnet.Empty() && !context.whole && context.future == 0 && nnet.GetFrameMap().KeepsFrames(),
      "{} needs a network that gives a row for each row, and sees no later ones", name);
  for (int index = 0; index < nnet.NumComponents(); ++index) {
    Require(nnet.GetComponent(index).GetWiring().kind != Wiring::Kind::kAttendToEncoder,
            "{} cannot attend to the encoder", name);
  }
}

}  // namespace

Transducer Transducer::Read(Reader& reader, std::optional<Device> for_inference_on) {
  Transducer transducer;
  TaggedValues values;
  for (const auto& [name, target] : SettingsOf(transducer)) values.Add(name, target);
  values.Read(reader);
  if (!EqualsIgnoringCase(reader.PeekToken(), "<Predictor>"))
    values.RefuseNext(reader, "<Predictor>");
  const auto read_network = [&](const char* name) {
    reader.ExpectToken(name);
    if (!EqualsIgnoringCase(reader.PeekToken(), "<Nnet>")) reader.Unexpected("<Nnet>");
    return WithContext(name, [&] { return ReadNnet(reader, for_inference_on); });
  };
  transducer.predictor = read_network("<Predictor>");
  transducer.joiner = read_network("<Joiner>");
  reader.ExpectToken("</Decoder>");
  transducer.Check();
  return transducer;
}

void Transducer::Write(Writer& writer, FunctionRef<void(const Nnet&)> write_network) const {
  for (const std::string_view token : {"<Decoder>", "<Type>"}) writer.WriteToken(token);
  writer.WriteToken(kType);
  // Nothing is changed.
  for (const auto& [name, target] : SettingsOf(const_cast<Transducer&>(*this))) {
    writer.WriteToken(name);
    TaggedValues::WriteValue(writer, target);
  }
  writer.WriteTokenLine("<Predictor>");
  write_network(predictor);
  writer.WriteTokenLine("<Joiner>");
  write_network(joiner);
  writer.WriteTokenLine("</Decoder>");
}

void Transducer::Check() const {
  CheckCounts("<MostPerRow>", {most_per_row}, 1);
  CheckCounts("<Durations>", durations, 0);
  CheckCounts("<ChunkSizes>", chunk_sizes, 1);
  CheckAnswersEachRow("<Predictor>", predictor);
  CheckAnswersEachRow("<Joiner>", joiner);
  const Component& embedding = predictor.GetComponent(0);
  Require(embedding.GetTraits().is_embedding, "<Predictor> must start with an <Embedding>");
  Require(joiner.InputDim() == predictor.OutputDim(),
          "<Joiner> takes {} values, but <Predictor> gives {}", joiner.InputDim(),
          predictor.OutputDim());
  const int embedded = embedding.Parameters().front()->NumRows();
  Require(embedded == NumSymbols(),
          "<Joiner> has {} outputs, expected one for each of the <Embedding>'s {} symbols and the "
          "{} <Durations>",
          joiner.OutputDim(), embedded, durations.size());
}

}  // namespace linnet
