// The names and their places are those of src/python/linnet_fetch. A test compares the two.
#include "linnet/io/model-name.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "linnet/base/error.h"
#include "linnet/base/text.h"

namespace linnet {
namespace {

constexpr std::string_view kPublishedNames =
    " silero-vad firered-vad openwakeword speech-embedding wav2vec2 parakeet-ctc-0.6b whisper-tiny"
    " whisper-tiny.en whisper-base whisper-base.en whisper-small whisper-small.en whisper-medium"
    " whisper-medium.en whisper-large-v3 whisper-large-v3-turbo parakeet-tdt-0.6b-v3 ";
/// With one of these, `exp/final.nnet` is a mistyped path, and no hub's model.
constexpr std::string_view kModelExtensions = " .nnet .mdl .proto .init .txt .onnx .safetensors ";

bool IsAmongWords(const std::string& word, std::string_view words) {
  return words.find(" " + word + " ") != std::string_view::npos;
}

/// 0 if nothing has that path.
mode_t ModeOfPath(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status.st_mode : 0;
}

/// `name` or `owner/name`. No pipe, offset or `-` has this form, nor a path that leaves its folder.
bool HasFormOfModelName(const std::string& name) {
  const auto is_letter_or_digit = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
  };
  const auto is_allowed = [&](char c) {
    return is_letter_or_digit(c) || c == '-' || c == '_' || c == '.' || c == '/';
  };
  const size_t slash = name.find('/');
  return std::ranges::all_of(name, is_allowed) && is_letter_or_digit(name[0]) &&
         (slash == std::string::npos ||
          (slash == name.rfind('/') && is_letter_or_digit(name[slash + 1])));
}

bool CouldBeFetched(const std::string& name) {
  const size_t slash = name.find('/');
  if (slash == std::string::npos) return IsAmongWords(name, kPublishedNames);
  const std::string extension = name.substr(std::min(name.rfind('.'), name.size()));
  return ModeOfPath(name.substr(0, slash)) == 0 && !IsAmongWords(extension, kModelExtensions);
}

std::string FetchedPath(const std::string& name) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  // XDG's specification says to ignore a path that is empty or relative.
  if (cache != nullptr && cache[0] == '/') return cache + ("/linnet/" + name + ".nnet");
  return home != nullptr ? home + ("/.cache/linnet/" + name + ".nnet") : "";
}

}  // namespace

std::string ModelPath(std::string_view name) {
  std::string given(name);
  const auto refuse_hub_folder = [&] {
    Require(ModeOfPath(given + "/config.json") == 0,
            "found the Hugging Face folder '{}', expected the file that nnet-import makes of it",
            given);
  };
  if (!HasFormOfModelName(given)) {
    refuse_hub_folder();
    return given;
  }
  // A folder is no model, and the one that a model was imported from often has its name.
  if (const mode_t mode = ModeOfPath(given); mode != 0 && !S_ISDIR(mode)) return given;
  if (std::string fetched = FetchedPath(given); ModeOfPath(fetched) != 0) return fetched;
  refuse_hub_folder();
  Require(!CouldBeFetched(given),
          "cannot open '{0}': found no such file, and no fetched model of that name. To download "
          "it, run: nnet-fetch {0}",
          given);
  const std::string nearest =
      Suggestion(IsAmongWords("whisper-" + given, kPublishedNames) ? "whisper-" + given : given,
                 Split(kPublishedNames));
  Require(nearest.empty() || ModeOfPath(given) != 0 || given.ends_with(".nnet"),
          "cannot open '{}': found no such file or model.{}", given, nearest);
  return given;
}

}  // namespace linnet
