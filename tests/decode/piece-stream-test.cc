#include "linnet/decode/piece-stream.h"

#include "support/pitch-transducer.h"
#include "support/pitches.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

struct WithPieces {
  Input input{std::string(kPitchTransducer), "model"};
  Model model = Model::ReadForInference(input, Device::Cpu());
  SearchPlan plan{model, {}};
  ModelStream network{model};
  PieceStream pieces{plan, network, WindowSizes(model, 3), 8000, /*offset=*/10};
};

TEST_CASE_METHOD(WithPieces,
                 "a long utterance is cut where it is quietest, and each piece starts afresh",
                 "[decode]") {
  const std::vector<float> sound = Pitches("aaaaaaaaaaaaaaaaaaaaaa....aaaaaaaabbb");
  const size_t size = GENERATE(333, 100000);
  for (size_t first = 0; first < sound.size(); first += size)
    pieces.Accept(std::span(sound).subspan(first, std::min(size, sound.size() - first)),
                  /*last=*/false);
  CHECK(TextOf(pieces.TakeFinal()) == "a");
  CHECK(std::abs(pieces.QuietUntil() - 12.4) < 0.06);
  pieces.Accept({}, /*last=*/true);
  // A predictor that had gone on would not write a again.
  const std::vector<Word> words = pieces.TakeFinal();
  REQUIRE(TextOf(words) == "ab");
  CHECK(std::abs(words[0].start - 12.6) < 0.03);
}

TEST_CASE_METHOD(WithPieces, "a live piece has partial words, and ends after a pause", "[decode]") {
  pieces.Accept(Pitches(".........aaab."), /*last=*/false);
  pieces.Update();
  CHECK(TextOf(pieces.Partial()) == "ab");
  CHECK(pieces.TakeFinal().empty());
  pieces.Accept(Pitches("............"), /*last=*/false);
  pieces.Update();
  CHECK(TextOf(pieces.TakeFinal()) == "ab");
  CHECK(pieces.Partial().empty());
  // A long sound after its symbol is no pause.
  pieces.Accept(Pitches("bbbbbbbbbbbb"), /*last=*/false);
  pieces.Update();
  CHECK(TextOf(pieces.Partial()) == "b");
  pieces.Accept({}, /*last=*/true);
  CHECK(TextOf(pieces.TakeFinal()) == "b");
}

}  // namespace
}  // namespace linnet::test
