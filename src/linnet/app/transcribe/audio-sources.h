#pragma once

#include <functional>

#include "linnet/app/transcribe/word-printer.h"
#include "linnet/audio/files/audio-reader.h"
#include "linnet/data/data-listing.h"

namespace linnet {

/// One utterance's audio, as one channel.
struct Recording {
  Origin origin;
  double rate;
  bool is_live = false;
  /// The next samples, which last until the next call. Empty at the end.
  std::function<std::span<const float>()> next;
};

/// Reads the audio that a command line names: files, tables, corpora and standard input. One that
/// cannot be read is reported, and the others go on.
class AudioSources {
 public:
  struct Settings {
    int raw_rate = 0;
    int channel = -1;
    std::string split = "auto";

    void Register(Options& options);
  };
  class Consumer {
   public:
    virtual ~Consumer() = default;
    virtual void Add(const Recording& recording) = 0;
    /// Finishes those that were added. It comes before a wait, and after a failure.
    virtual void Flush() = 0;
    /// The same, when no more will come.
    virtual void Finish() = 0;
    /// Of those that failed after Add had returned.
    virtual std::vector<std::string> TakeFailures() = 0;
  };

  /// The consumer must outlive this.
  AudioSources(Settings settings, int model_rate, Consumer& consumer);

  /// Throws at the end if any could not be read.
  void Read(std::span<const std::string> sources);
  void Read(const DataListing& listing);

 private:
  void ReadFile(const std::string& source, const std::string& key);
  void ReadTable(const std::string& specifier);
  void ReadCorpus(const DataListing& listing);
  void Add(const Origin& origin, AudioReader& reader, bool is_live);
  void Try(FunctionRef<void()> work);
  void NoteFailure(const std::string& message);
  void Finish();

  Settings settings_;
  Consumer& consumer_;
  int failures_ = 0;
  std::string first_failure_;
};

}  // namespace linnet
