#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace linnet {

/// Sorted, and without hidden files and folders. Links are followed, but a recording that has
/// several names comes under one, its own if that lies in the folder.
std::vector<std::filesystem::path> FilesUnder(const std::filesystem::path& folder);

/// As path::filename, but with no copy, which counts in a corpus of a million files.
std::string_view FileNameOf(const std::filesystem::path& file);
/// `extensions` are in lower case, with spaces between.
bool HasExtension(const std::filesystem::path& file, std::string_view extensions);
bool IsAudioName(const std::filesystem::path& file);
/// Those that are audio by their names. It warns of any in formats that cannot be decoded.
std::vector<std::filesystem::path> AudioAmong(const std::vector<std::filesystem::path>& files);

}  // namespace linnet
