/* Linnet from C: a recogniser takes audio to timed words, and a model takes audio or features to
 * its outputs. It is in liblinnet and in liblinnet-runtime.
 *
 * A function that fails returns NULL or -1, and linnet_last_error says why. Threads may share a
 * recogniser or a model; each session or stream belongs to one thread at a time. */
#ifndef LINNET_API_C_API_H
#define LINNET_API_C_API_H

/* NOLINTBEGIN(modernize-deprecated-headers) */
#include <stddef.h>
#include <stdint.h>
/* NOLINTEND(modernize-deprecated-headers) */

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming,modernize-use-using) */
typedef struct linnet_model linnet_model;
typedef struct linnet_stream linnet_stream;

/* The message of this thread's latest failure. */
const char* linnet_last_error(void);

/* Whether a path such as "gzip -dc model.gz |" may run its command. It may not, until this gets 1.
 */
void linnet_set_allow_pipes(int allowed);

/* Threads for the products of all models. There is one, the caller's, until this asks for more. */
int linnet_set_num_threads(int count);

/* ---- Words, keywords and segments. api/recognizer.h says more of each part. ---- */

typedef struct linnet_options linnet_options;
typedef struct linnet_recognizer linnet_recognizer;
typedef struct linnet_session linnet_session;

typedef struct linnet_word {
  double start, end, confidence;
  const char* text;
} linnet_word;

typedef struct linnet_alternative {
  double score;
  const char* text;
} linnet_alternative;

typedef struct linnet_tag {
  const char* name;
  const char* value;
} linnet_tag;

typedef struct linnet_result {
  const char* text;
  const linnet_word* words;
  int word_count;
  const linnet_alternative* alternatives;
  int alternative_count;
  /* With a grammar. Where speech matched no sentence, the text and the rule are "". */
  const char* rule;
  const linnet_tag* tags;
  int tag_count;
  double misfit;
  /* With the option "wake-model". The next result is then the command, which may be empty. */
  int is_wake_word;
} linnet_result;

linnet_options* linnet_options_new(void);
void linnet_options_free(linnet_options* options);
/* A search option of nnet-transcribe, such as "keywords" and "alexa". Loading checks it. */
int linnet_options_set(linnet_options* options, const char* name, const char* value);
/* The bytes of "words", "lm", "grammar", "vad", "hot-words-file", "graph", "graph-words",
 * "graph-lexicon", "wake-model" or a text model's "weights", which are copied. */
int linnet_options_set_file(linnet_options* options, const char* name, const void* bytes,
                            size_t size);

/* `options` may be NULL. Neither they nor the bytes are needed afterwards. */
linnet_recognizer* linnet_recognizer_load(const char* path, const linnet_options* options);
linnet_recognizer* linnet_recognizer_from_memory(const void* bytes, size_t size,
                                                 const linnet_options* options);
/* Its sessions may outlive it. */
void linnet_recognizer_free(linnet_recognizer* recognizer);
int linnet_recognizer_sample_rate(const linnet_recognizer* recognizer);

linnet_session* linnet_session_new(const linnet_recognizer* recognizer);
void linnet_session_free(linnet_session* session);
/* One channel, between -1 and 1 or in 16 bits. A `rate` of 0 is the model's. These return 0. */
int linnet_session_accept(linnet_session* session, const float* samples, int count, int rate);
int linnet_session_accept_int16(linnet_session* session, const int16_t* samples, int count,
                                int rate);
/* For a hybrid model: all of a recording that is at hand, before its first chunk is accepted. */
int linnet_session_preview(linnet_session* session, const float* samples, int count, int rate);
/* samples[i] has counts[i] samples for sessions[i]. */
int linnet_session_accept_many(linnet_session* const* sessions, int session_count,
                               const float* const* samples, const int* counts, int rate);
int linnet_session_finish(linnet_session* session);
int linnet_session_reset(linnet_session* session);
/* Both results last until the next call of either. */
/* The next final result, or NULL if none is ready. */
const linnet_result* linnet_session_next_result(linnet_session* session);
const linnet_result* linnet_session_partial(linnet_session* session);
/* The value of the tag with this name, or NULL. */
const char* linnet_result_tag(const linnet_result* result, const char* name);

/* ---- A network's own outputs. ---- */

/* On the CPU. `precision` is "fp32", "bf16" or "int8"; NULL is "fp32". */
linnet_model* linnet_model_load(const char* path, const char* precision);
linnet_model* linnet_model_from_memory(const void* bytes, size_t size, const char* precision);
/* The model's streams may outlive it. NULL is ignored. */
void linnet_model_free(linnet_model* model);
int linnet_model_input_dim(const linnet_model* model);
int linnet_model_output_dim(const linnet_model* model);

linnet_stream* linnet_stream_new(const linnet_model* model);
void linnet_stream_free(linnet_stream* stream);

/* These three return the number of output frames that became known. */

/* `frames` rows of input_dim values. */
int linnet_stream_accept_features(linnet_stream* stream, const float* features, int frames);
/* One channel between -1 and 1. A `rate` of 0 is the model's. */
int linnet_stream_accept_audio(linnet_stream* stream, const float* samples, int count, int rate);
/* Ends the utterance. The next chunk starts another. */
int linnet_stream_finish(linnet_stream* stream);

/* Those frames, of output_dim values each. They last until the next of the three calls. */
const float* linnet_stream_output(const linnet_stream* stream);
/* The latest utterance's words so far, in UTF-8. They last until the next call of this. */
const char* linnet_stream_text(linnet_stream* stream);
/* NOLINTEND(readability-identifier-naming,modernize-use-using) */

#ifdef __cplusplus
}
#endif

#endif
