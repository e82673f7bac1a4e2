#include "linnet/interop/hub/import.h"

#include "linnet/interop/component-names.h"
#include "linnet/interop/hub/families.h"

namespace linnet {
namespace {

Model ImportFamily(const std::filesystem::path& folder) {
  const JsonFile config(folder / "config.json", /*required=*/true);
  const auto type = config.Get<std::string>("model_type", "");
  if (type == "whisper") return ImportWhisper(folder, config);
  if (type == "parakeet_ctc") return ImportParakeet(folder, config);
  if (type == "parakeet_rnnt") return ImportTransducer(folder, config, TransducerFamily::kParakeet);
  if (type == "parakeet_tdt")
    return ImportTransducer(folder, config, TransducerFamily::kParakeetTdt);
  if (type == "nemotron_asr_streaming")
    return ImportTransducer(folder, config, TransducerFamily::kNemotron);
  if (type == "wav2vec2" || type == "hubert") return ImportWav2Vec2(folder, config);
  config.Refuse("model_type",
                "whisper, parakeet_ctc, parakeet_rnnt, parakeet_tdt, nemotron_asr_streaming, "
                "wav2vec2 or hubert");
}

}  // namespace

Model ImportHuggingFace(const std::filesystem::path& folder) {
  Model model = ImportFamily(folder);
  for (Nnet* nnet : model.Networks()) NameTheRest(*nnet);
  return model;
}

}  // namespace linnet
