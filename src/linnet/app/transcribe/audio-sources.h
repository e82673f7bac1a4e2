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
  const Input* live_input = nullptr;  // If the audio comes through a pipe.
  /// The next samples, which last until the next call. Empty at the end.
  std::function<std::span<const float>()> next;

  bool IsLive() const { return live_input != nullptr; }
};

/// Reads the audio that a command line names: files, tables, corpora and standard input. One that
/// cannot be read is reported, and the others go on.
class AudioSources {
 public:
  struct Settings {
    int raw_rate = 0;
    std::string channel = "-1";
    std::string split = "auto";

    void Register(Options& options);
    bool TakesAllChannels() const { return channel == "all"; }
  };
  class Consumer {
   public:
    virtual ~Consumer() = default;
    /// At least this many will come. It throws, before any work, if that is too many.
    virtual void Expect(size_t recordings) = 0;
    /// Comes before each source; the corpus is null for other kinds. If it returns a consumer, that
    /// gets all the corpus's recordings first.
    virtual Consumer* StartSource(const DataListing* /*corpus*/) { return nullptr; }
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
  void ReadSource(const std::string& source, const std::string& key, JobPart part);
  void ReadFile(const std::string& source, const std::string& key, JobPart part);
  void ReadArchive(const TableName& name, JobPart part);
  void ReadScript(const TableName& name, JobPart part);
  void ReadCorpus(const DataListing& listing, JobPart part);
  void ReadRecordings(const DataListing& listing, JobPart part);
  /// `clips` are those of one recording.
  void AddClips(const std::string& recording, AudioReader& reader, std::vector<AudioClip> clips,
                JobPart part);
  /// A whole recording: one channel, their mix, or each in turn.
  void Add(const Origin& origin, AudioReader& reader, JobPart part,
           const Input* live_input = nullptr);
  void AddEachChannel(Origin origin, AudioReader& reader, JobPart part, const Input* live_input);
  Origin OriginOfWhole(const std::string& key) const;
  void Try(FunctionRef<void()> work);
  void NoteFailure(const std::string& message);
  void Finish();

  Settings settings_;
  int channel_;  // -1 for the mix, and for all.
  Consumer& consumer_;
  AudioProgress progress_;
  bool is_first_pass_ = false;  // Its failures come again in the second, and are reported there.
  int failures_ = 0;
  std::string first_failure_;
};

}  // namespace linnet
