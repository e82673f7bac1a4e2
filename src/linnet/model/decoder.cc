#include "linnet/model/decoder.h"

#include <algorithm>

#include "linnet/base/text.h"
#include "linnet/nnet/file/stored-form.h"

namespace linnet {
namespace {

/// The list that reading and writing follow.
std::vector<std::pair<std::string_view, TaggedValues::Target>> SettingsOf(Decoder& decoder) {
  return {{"<Start>", &decoder.start},
          {"<End>", &decoder.end},
          {"<Previous>", &decoder.previous},
          {"<NoTimestamps>", &decoder.no_timestamps},
          {"<LatestFirstTimestamp>", &decoder.latest_first_timestamp},
          {"<Transcribe>", &decoder.transcribe},
          {"<Translate>", &decoder.translate},
          {"<Languages>", &decoder.languages},
          {"<Suppress>", &decoder.suppress},
          {"<SuppressFirst>", &decoder.suppress_first}};
}

void CheckTokens(const Decoder& decoder) {
  const auto check = [&](std::string_view name, const std::vector<int>& tokens) {
    for (const int token : tokens) {
      Require(token >= 0 && token < decoder.tokens.Size(),
              "found {} for {}, expected a token from 0 to {}", token, name,
              decoder.tokens.Size() - 1);
    }
  };
  check("<Start>", {decoder.start});
  check("<End>", {decoder.end});
  check("<NoTimestamps>", {decoder.no_timestamps});
  check("<Languages>", decoder.languages);
  check("<Suppress>", decoder.suppress);
  check("<SuppressFirst>", decoder.suppress_first);
  if (decoder.previous != Decoder::kNoToken) check("<Previous>", {decoder.previous});
  if (decoder.translate != Decoder::kNoToken) check("<Translate>", {decoder.translate});
  if (decoder.IsMultilingual()) check("<Transcribe>", {decoder.transcribe});
  Require(decoder.end < decoder.no_timestamps,
          "found <End> {} and <NoTimestamps> {}, expected the end before the timestamps",
          decoder.end, decoder.no_timestamps);
}

}  // namespace

Decoder Decoder::Read(Reader& reader, std::optional<Device> for_inference_on) {
  Decoder decoder;
  TaggedValues values;
  for (const auto& [name, target] : SettingsOf(decoder)) values.Add(name, target);
  values.Read(reader);
  if (!EqualsIgnoringCase(reader.PeekToken(), "<Nnet>")) values.RefuseNext(reader, "<Nnet>");
  decoder.nnet = ReadNnet(reader, for_inference_on);
  reader.ExpectToken("<Tokens>");
  decoder.tokens = WithContext("<Tokens>", [&] { return BytePieces::Read(reader); });
  reader.ExpectToken("</Decoder>");
  decoder.Check();
  return decoder;
}

void Decoder::Write(Writer& writer, FunctionRef<void()> write_network) const {
  for (const std::string_view token : {"<Decoder>", "<Type>"}) writer.WriteToken(token);
  writer.WriteToken(kType);
  // Nothing is changed.
  for (const auto& [name, target] : SettingsOf(const_cast<Decoder&>(*this))) {
    writer.WriteToken(name);
    TaggedValues::WriteValue(writer, target);
  }
  write_network();
  tokens.Write(writer);
  writer.WriteTokenLine("</Decoder>");
}

void Decoder::Check() const {
  // Room for the longest request, and for a token after it.
  constexpr int kFewestPositions = 5;
  Require(!nnet.Empty() && nnet.GetComponent(0).GetTraits().is_embedding,
          "its network must start with an <Embedding>");
  Require(Embedding().NumRows() == tokens.Size(), "found {} tokens, but the <Embedding> has {}",
          tokens.Size(), Embedding().NumRows());
  Require(Embedding().NumCols() == nnet.OutputDim(),
          "found {} outputs, expected the {} of the <Embedding>, which scores the tokens",
          nnet.OutputDim(), Embedding().NumCols());
  Require(MostTokens() >= kFewestPositions,
          "its network needs <Positions> with a <Size> of {} or more, which limits the tokens",
          kFewestPositions);
  const FrameContext context = nnet.GetContext();
  Require(!context.whole && context.future == 0 && nnet.GetFrameMap().KeepsFrames(),
          "its network must give a row for each token, and see no later ones: attention needs "
          "<Future> 0");
  CheckTokens(*this);
}

std::string Decoder::LanguageCode(int token) const {
  const std::string& name = tokens.NameOf(token);
  return tokens.IsSpecial(token) ? name.substr(2, name.size() - 4) : name;
}

int Decoder::LanguageToken(std::string_view code) const {
  if (!IsMultilingual()) {
    Require(EqualsIgnoringCase(code, "en"), "found the language {}, but the model knows only en",
            Quoted(code));
    return kNoToken;
  }
  std::vector<std::string> codes;
  for (const int token : languages) {
    if (EqualsIgnoringCase(codes.emplace_back(LanguageCode(token)), code)) return token;
  }
  std::ranges::sort(codes);
  throw Error("found the language {}, expected one of {}; to have it detected, give none",
              Quoted(code), Join(codes, " "));
}

std::vector<int> Decoder::Request(int language, bool translates, bool with_timestamps) const {
  std::vector<int> request = {start};
  if (IsMultilingual()) {
    request.push_back(language);
    request.push_back(translates ? translate : transcribe);
  }
  if (!with_timestamps) request.push_back(no_timestamps);
  return request;
}

}  // namespace linnet
