// Parakeet with CTC.
#include "linnet/interop/hub/conformer.h"
#include "linnet/interop/hub/families.h"

namespace linnet {

Model ImportParakeet(const std::filesystem::path& folder, const JsonFile& config) {
  config.RefuseUnknown([](const std::string& key) {
    return key == "encoder_config" || key == "vocab_size" || key.starts_with("ctc_");
  });
  const JsonFile encoder = config.Part("encoder_config");
  Model model;
  const FrontendOptions& frontend = model.frontend.emplace(AtPosition(
      folder.native(), [&] { return ReadConformerFrontend(folder, /*streams=*/false); }));
  FolderWeights weights(folder);
  AtPosition(folder.native(), [&] {
    NnetBuilder builder = ReadConformer(encoder, weights, frontend.Dim(), /*chunk_size=*/0);
    const int size = config.Get("vocab_size", 1025);
    const int width = builder.Width();
    builder.AddLinear(weights.Take("ctc_head.weight", {size, width, 1}).Reshape({size, width}),
                      weights.Take("ctc_head.bias", {size}));
    builder.Add("<LogSoftmax>", size);
    weights.RequireAllTaken();
    const int blank = config.Get("pad_token_id", 1024);
    Require(blank < size, "found pad_token_id {}, expected one of the {} outputs as CTC's blank",
            blank, size);
    model.symbols = ReadConformerPieces(folder, size, blank);
    model.nnet = std::move(builder.nnet);
  });
  return model;
}

}  // namespace linnet
