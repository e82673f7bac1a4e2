#include <deque>

#include "linnet/api/c-api.h"
#include "linnet/api/c-errors.h"
#include "linnet/api/recognizer.h"
#include "linnet/base/function-ref.h"

// NOLINTBEGIN(readability-identifier-naming)
struct linnet_options {
  linnet::RecognizerOptions options;
};

struct linnet_recognizer {
  linnet::Recognizer recognizer;
};

struct linnet_session {
  linnet::Session session;
  std::deque<linnet::Result> waiting;
  // The latest result, and C's view of it.
  linnet::Result result;
  std::vector<linnet_word> words;
  std::vector<linnet_alternative> alternatives;
  std::vector<linnet_tag> tags;
  linnet_result view;
};
// NOLINTEND(readability-identifier-naming)

namespace {

int StatusOf(const void* handle, linnet::FunctionRef<void()> work) {
  return linnet::Guarded(-1, handle, [&] {
    work();
    return 0;
  });
}

const linnet_result* Show(linnet::Result result, linnet_session& session) {
  session.result = std::move(result);
  session.words.clear();
  session.alternatives.clear();
  for (const auto& word : session.result.words)
    session.words.push_back({word.start, word.end, word.confidence, word.text.c_str()});
  for (const auto& other : session.result.alternatives)
    session.alternatives.push_back({other.score, other.text.c_str()});
  session.tags.clear();
  for (const auto& [name, value] : session.result.tags)
    session.tags.push_back({name.c_str(), value.c_str()});
  session.view = {session.result.text.c_str(),
                  session.words.data(),
                  static_cast<int>(session.words.size()),
                  session.alternatives.data(),
                  static_cast<int>(session.alternatives.size()),
                  session.result.rule.c_str(),
                  session.tags.data(),
                  static_cast<int>(session.tags.size()),
                  session.result.misfit,
                  static_cast<int>(session.result.is_wake_word)};
  return &session.view;
}

linnet::RecognizerOptions OptionsOf(const linnet_options* options) {
  return options != nullptr ? options->options : linnet::RecognizerOptions();
}

}  // namespace

linnet_options* linnet_options_new() { return new (std::nothrow) linnet_options; }
void linnet_options_free(linnet_options* options) { delete options; }

int linnet_options_set(linnet_options* options, const char* name, const char* value) {
  return StatusOf(name != nullptr && value != nullptr ? options : nullptr,
                  [&] { options->options.values[name] = value; });
}

int linnet_options_set_file(linnet_options* options, const char* name, const void* bytes,
                            size_t size) {
  return StatusOf(name != nullptr && bytes != nullptr ? options : nullptr, [&] {
    options->options.files[name].assign(static_cast<const char*>(bytes), size);
  });
}

linnet_recognizer* linnet_recognizer_load(const char* path, const linnet_options* options) {
  return linnet::Guarded<linnet_recognizer*>(nullptr, path, [&] {
    return new linnet_recognizer{linnet::Recognizer::Load(path, OptionsOf(options))};
  });
}

linnet_recognizer* linnet_recognizer_from_memory(const void* bytes, size_t size,
                                                 const linnet_options* options) {
  return linnet::Guarded<linnet_recognizer*>(nullptr, bytes, [&] {
    return new linnet_recognizer{linnet::Recognizer::FromMemory(
        {static_cast<const char*>(bytes), size}, OptionsOf(options))};
  });
}

void linnet_recognizer_free(linnet_recognizer* recognizer) { delete recognizer; }

int linnet_recognizer_sample_rate(const linnet_recognizer* recognizer) {
  return linnet::Guarded(-1, recognizer, [&] { return recognizer->recognizer.SampleRate(); });
}

linnet_session* linnet_session_new(const linnet_recognizer* recognizer) {
  return linnet::Guarded<linnet_session*>(nullptr, recognizer, [&] {
    return new linnet_session{linnet::Session(recognizer->recognizer)};
  });
}

void linnet_session_free(linnet_session* session) { delete session; }

int linnet_session_accept(linnet_session* session, const float* samples, int count, int rate) {
  return StatusOf(session, [&] {
    session->session.Accept(std::span(samples, linnet::CheckedCount(samples, count)), rate);
  });
}

int linnet_session_accept_int16(linnet_session* session, const int16_t* samples, int count,
                                int rate) {
  return StatusOf(session, [&] {
    session->session.Accept(std::span(samples, linnet::CheckedCount(samples, count)), rate);
  });
}

int linnet_session_preview(linnet_session* session, const float* samples, int count, int rate) {
  return StatusOf(session, [&] {
    session->session.Preview(std::span(samples, linnet::CheckedCount(samples, count)), rate);
  });
}

int linnet_session_accept_many(linnet_session* const* sessions, int session_count,
                               const float* const* samples, const int* counts, int rate) {
  return StatusOf(sessions != nullptr && samples != nullptr ? counts : nullptr, [&] {
    std::vector<linnet::Session*> all(linnet::CheckedCount(counts, session_count));
    std::vector<std::span<const float>> chunks(all.size());
    for (size_t index = 0; index < all.size(); ++index) {
      linnet::Require(sessions[index] != nullptr, "found NULL, expected a session");
      all[index] = &sessions[index]->session;
      chunks[index] = {samples[index], linnet::CheckedCount(samples[index], counts[index])};
    }
    linnet::Session::AcceptMany(all, chunks, rate);
  });
}

int linnet_session_finish(linnet_session* session) {
  return StatusOf(session, [&] { session->session.Finish(); });
}

int linnet_session_reset(linnet_session* session) {
  return StatusOf(session, [&] {
    session->session.Reset();
    session->waiting.clear();
  });
}

const linnet_result* linnet_session_next_result(linnet_session* session) {
  return linnet::Guarded<const linnet_result*>(nullptr, session, [&]() -> const linnet_result* {
    for (linnet::Result& result : session->session.TakeResults())
      session->waiting.push_back(std::move(result));
    if (session->waiting.empty()) return nullptr;
    const linnet_result* next = Show(std::move(session->waiting.front()), *session);
    session->waiting.pop_front();
    return next;
  });
}

const linnet_result* linnet_session_partial(linnet_session* session) {
  return linnet::Guarded<const linnet_result*>(
      nullptr, session, [&] { return Show(session->session.Partial(), *session); });
}

const char* linnet_result_tag(const linnet_result* result, const char* name) {
  if (result == nullptr || name == nullptr) return nullptr;
  for (const linnet_tag& tag : std::span(result->tags, result->tag_count)) {
    if (std::string_view(tag.name) == name) return tag.value;
  }
  return nullptr;
}
