#include "linnet/data/folder-files.h"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "linnet/audio/files/ffmpeg-module.h"
#include "linnet/base/error.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"

namespace linnet {

namespace fs = std::filesystem;

namespace {

/// A file or a folder that is yet to be looked at.
struct Found {
  fs::path path;
  fs::path real;  // Without links. Empty for a link that leads nowhere.
  bool is_folder;
};

Found FollowingLinks(const fs::path& path) {
  std::error_code error;
  fs::path real = fs::canonical(path, error);
  const bool is_folder = fs::is_directory(real, error);
  return {path, std::move(real), is_folder};
}

const std::string& TextOf(const fs::directory_entry& entry) { return entry.path().native(); }

/// In order, without the hidden ones and the folder that a file system keeps for itself.
std::vector<fs::directory_entry> EntriesOf(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, error), {});
  Require(!error, "cannot read the folder '{}': {}", folder.native(), error.message());
  std::erase_if(entries, [](const fs::directory_entry& entry) {
    const std::string_view name = FileNameOf(entry);
    return name.starts_with('.') || name == "lost+found";
  });
  std::ranges::sort(entries, {}, TextOf);
  return entries;
}

/// The order of paths, folder by folder, without taking them apart.
bool IsListedBefore(const fs::path& left, const fs::path& right) {
  const auto [in_left, in_right] = std::ranges::mismatch(left.native(), right.native());
  const auto rank = [](const fs::path& path, std::string::const_iterator place) {
    if (place == path.native().end()) return -1;
    return *place == '/' ? 0 : int{static_cast<unsigned char>(*place)};
  };
  return rank(left, in_left) < rank(right, in_right);
}

constexpr std::string_view kSndfileExtensions =
    ".wav .flac .ogg .oga .opus .mp3 .aif .aiff .aifc .au .snd .sph .caf .w64 .rf64";
constexpr std::string_view kFfmpegExtensions =
    ".m4a .m4b .mp4 .aac .webm .weba .mka .mkv .mov .avi .wma .amr .3gp .ac3 .ape .wv .shn";

}  // namespace

std::vector<fs::path> FilesUnder(const fs::path& folder) {
  std::vector<fs::path> files;
  std::unordered_set<std::string> seen;
  std::vector<std::string> repeats;
  const fs::path root = fs::canonical(folder);
  // Links go to the back, so that what they lead to is first met under its own name.
  for (std::deque<Found> waiting = {FollowingLinks(folder)}; !waiting.empty();) {
    auto [path, real, is_folder] = std::move(waiting.front());
    waiting.pop_front();
    const bool leads_up =
        is_folder && path != folder && std::ranges::mismatch(real, root).in1 == real.end();
    // Transcripts may well be links to one file.
    if (!real.empty() && (is_folder || IsAudioName(path)) &&
        (leads_up || !seen.insert(real).second)) {
      repeats.push_back(path);
    } else if (!is_folder) {
      files.push_back(std::move(path));
    } else {
      // The listing tells links and folders from files, with no further call to the system.
      for (const fs::directory_entry& entry : EntriesOf(path)) {
        if (entry.is_symlink()) {
          waiting.push_back(FollowingLinks(entry));
        } else {
          waiting.push_front({entry, real / FileNameOf(entry), entry.is_directory()});
        }
      }
    }
  }
  if (!repeats.empty())
    LINNET_WARN("Leaving out {} links that lead to what is listed already, such as {}",
                repeats.size(), repeats[0]);
  std::ranges::sort(files, IsListedBefore);
  return files;
}

std::string_view FileNameOf(const fs::path& file) {
  return std::string_view(file.native()).substr(file.native().rfind('/') + 1);
}

bool HasExtension(const fs::path& file, std::string_view extensions) {
  const std::string_view name = FileNameOf(file);
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos || dot == 0) return false;
  const std::string own = ToLower(name.substr(dot));
  return extensions.ends_with(own) || extensions.find(own + ' ') != std::string_view::npos;
}

bool IsAudioName(const fs::path& file) {
  return HasExtension(file, kSndfileExtensions) || HasExtension(file, kFfmpegExtensions);
}

std::vector<fs::path> AudioAmong(const std::vector<fs::path>& files) {
  constexpr size_t kMostNamed = 20;
  std::unordered_set<std::string> plain_stems;
  const bool any_needs_ffmpeg = std::ranges::any_of(
      files, [](const fs::path& file) { return HasExtension(file, kFfmpegExtensions); });
  for (const fs::path& file : files) {
    if (any_needs_ffmpeg && HasExtension(file, kSndfileExtensions))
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
        "a wav.scp. {}",
        count, Join(undecodable, ", "), count > kMostNamed ? " and more" : "",
        FfmpegAdvice("FILE"));
  }
  return audio;
}

}  // namespace linnet
