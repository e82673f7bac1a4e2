#include "linnet/app/transcribe-job.h"

#include <filesystem>

#include "linnet/app/batched-forward.h"
#include "linnet/base/text.h"
#include "linnet/decode/greedy.h"
#include "linnet/feat/frontend.h"
#include "linnet/io/table-reader.h"
#include "linnet/nnet/model.h"

namespace linnet {
namespace {

Audio ReadAudio(const std::string& source, int raw_rate) {
  Input input(source);
  // `arecord` and `sox` put a header on a pipe unless told not to.
  const bool raw = source == "-" && !input.StartsWith("RIFF");
  return AtPosition(input.Name(), [&] {
    return raw ? DecodeRawAudio(input.ReadUpTo(), raw_rate) : DecodeAudio(input.ReadUpTo());
  });
}

std::string KeyFor(const std::string& source) {
  return source == "-" ? "stdin" : Join(Split(std::filesystem::path(source).stem().native()), "_");
}

}  // namespace

void Transcribe(const std::string& model_file, std::span<const std::string> sources, int raw_rate) {
  const Model model = Model::Read(model_file);
  const Frontend frontend(AtPosition(model_file, [&] { return model.CheckedFrontend(); }));
  AtPosition(model_file, [&] { model.CheckedSymbols(); });
  if (raw_rate == 0) raw_rate = static_cast<int>(frontend.Settings().sample_frequency);
  const auto print = [&](const std::string& key, MatrixView scores) {
    const std::string text = model.symbols.Decode(CollapsePath(BestClasses(scores)));
    PrintToStandardOutput(fmt::format("{}{}{}\n", key, text.empty() ? "" : " ", text));
  };
  BatchedForward forward(model.nnet, print);
  const auto add = [&](const std::string& key, const Audio& audio) {
    forward.Add(key, WithContext(key, [&] { return frontend.Features(frontend.Adapt(audio)); }));
  };
  for (const std::string& source : sources) {
    if (!TableName::IsSpecifier(source)) {
      add(KeyFor(source), ReadAudio(source, raw_rate));
      continue;
    }
    for (TableReader<Audio> table(source); table.Next();) {
      add(table.Key(), table.Value());
      if (!table.MoreHasArrived()) forward.Flush();
    }
  }
  forward.Flush();
}

}  // namespace linnet
