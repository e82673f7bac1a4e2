
#include <filesystem>

#include "harness.h"
#include "linnet/data/data-listing.h"
#include "linnet/data/label-tracks.h"
#include "linnet/io/output.h"

namespace linnet::fuzz {

/// The file is tried as each kind of manifest, as a label track and as RTTM.
void Try(const std::string& bytes) {
  const std::string path = FileOf(bytes);
  static const std::string stem = std::filesystem::absolute("manifest");
  for (const char* extension : {".csv", ".tsv", ".jsonl"}) {
    Output manifest(stem + extension);
    manifest.Write(bytes);
    manifest.Close();
    DataProblems problems;
    Attempt([&] { DataListing(stem + extension, {}, problems).Description(); });
  }
  Attempt([&] { ReadLabelTrack(path); });
  std::map<std::string, std::vector<Span>> tracks;
  ReadRttm(path, tracks);
}

}  // namespace linnet::fuzz
