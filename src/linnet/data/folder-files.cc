#include "linnet/data/folder-files.h"

#include <algorithm>
#include <deque>
#include <set>

#include "linnet/audio/files/ffmpeg-module.h"
#include "linnet/base/error.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"

namespace linnet {

namespace fs = std::filesystem;

namespace {

/// Without the hidden ones, and the folder that a file system keeps for itself.
std::set<fs::path> EntriesOf(const fs::path& folder) {
  std::error_code error;
  std::set<fs::path> entries(fs::directory_iterator(folder, error), {});
  Require(!error, "cannot read the folder '{}': {}", folder.native(), error.message());
  std::erase_if(entries, [](const fs::path& entry) {
    return entry.filename().native().starts_with('.') || entry.filename() == "lost+found";
  });
  return entries;
}

constexpr std::string_view kSndfileExtensions =
    ".wav .flac .ogg .oga .opus .mp3 .aif .aiff .aifc .au .snd .sph .caf .w64 .rf64";
constexpr std::string_view kFfmpegExtensions =
    ".m4a .m4b .mp4 .aac .webm .weba .mka .mkv .mov .avi .wma .amr .3gp .ac3 .ape .wv .shn";

}  // namespace

std::vector<fs::path> FilesUnder(const fs::path& folder) {
  std::vector<fs::path> files;
  std::set<fs::path> seen;
  std::vector<std::string> repeats;
  const fs::path root = fs::canonical(folder);
  // Links go to the back, so that what they lead to is first met under its own name.
  for (std::deque<fs::path> waiting = {folder}; !waiting.empty();) {
    const fs::path path = std::move(waiting.front());
    waiting.pop_front();
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    const bool is_folder = fs::is_directory(real, error);
    const bool leads_up =
        is_folder && path != folder && std::ranges::mismatch(real, root).in1 == real.end();
    // Transcripts may well be links to one file.
    if (!real.empty() && (is_folder || IsAudioName(path)) &&
        (leads_up || !seen.insert(real).second)) {
      repeats.push_back(path);
    } else if (!is_folder) {
      files.push_back(path);
    } else {
      for (const fs::path& entry : EntriesOf(path)) {
        if (fs::is_symlink(entry)) {
          waiting.push_back(entry);
        } else {
          waiting.push_front(entry);
        }
      }
    }
  }
  if (!repeats.empty())
    LINNET_WARN("Leaving out {} links that lead to what is listed already, such as {}",
                repeats.size(), repeats[0]);
  std::ranges::sort(files);
  return files;
}

bool HasExtension(const fs::path& file, std::string_view extensions) {
  return std::ranges::count(Split(extensions), ToLower(file.extension().native())) > 0;
}

bool IsAudioName(const fs::path& file) {
  return HasExtension(file, kSndfileExtensions) || HasExtension(file, kFfmpegExtensions);
}

std::vector<fs::path> AudioAmong(const std::vector<fs::path>& files) {
  constexpr size_t kMostNamed = 20;
  std::set<fs::path> plain_stems;
  for (const fs::path& file : files) {
    if (HasExtension(file, kSndfileExtensions))
      plain_stems.insert(fs::path(file).replace_extension());
  }
  std::vector<fs::path> audio;
  std::vector<std::string> undecodable;
  for (const fs::path& file : files) {
    if (HasExtension(file, kSndfileExtensions)) audio.push_back(file);
    // talk.mp4 beside talk.wav is what that was made from, and not another recording.
    if (!HasExtension(file, kFfmpegExtensions) ||
        plain_stems.contains(fs::path(file).replace_extension()))
      continue;
    if (HasFfmpeg()) {
      audio.push_back(file);
    } else {
      undecodable.push_back(file);
    }
  }
  if (const size_t count = undecodable.size(); count > 0) {
    undecodable.resize(std::min(count, kMostNamed));
    LINNET_WARN(
        "Leaving out {} recordings in formats that need Linnet's FFmpeg module: {}{}. List each in "
        "a "
        "wav.scp. {}",
        count, Join(undecodable, ", "), count > kMostNamed ? " and more" : "",
        FfmpegAdvice("FILE"));
  }
  return audio;
}

}  // namespace linnet
