/* Linnet from C: load a model, and stream audio or features through it.
 *
 * A function that fails returns NULL or -1, and linnet_last_error says why. Threads may share a
 * model; each stream belongs to one thread at a time. */
#ifndef LINNET_APP_C_API_H
#define LINNET_APP_C_API_H

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming,modernize-use-using) */
typedef struct linnet_model linnet_model;
typedef struct linnet_stream linnet_stream;

/* The message of this thread's latest failure. */
const char* linnet_last_error(void);

/* Whether a path such as "gzip -dc model.gz |" may run its command. It may, until this gets 0. */
void linnet_set_allow_pipes(int allowed);

/* On the CPU. `precision` is "fp32", "bf16" or "int8"; NULL is "fp32". */
linnet_model* linnet_model_load(const char* path, const char* precision);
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
