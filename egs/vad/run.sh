#!/usr/bin/env bash
# Fine-tunes Silero's voice detector on speech in noise, and scores both on other mixtures.
#
#   run.sh SPEECH NOISE TEST-SPEECH TEST-NOISE EXP [NNET-TRAIN-OPTION...]
#
# The first four are folders of audio, and the speech is clean. PRETRAINED names the output of
# egs/pretrained. Mixing the test set needs sox.
set -euo pipefail
export LC_ALL=C
usage="Usage: run.sh SPEECH NOISE TEST-SPEECH TEST-NOISE EXP [OPTION...]"
speech=${1:?$usage} noise=${2:?$usage} test_speech=${3:?$usage} test_noise=${4:?$usage} exp=${5:?$usage}
shift 5
here=$(dirname "$(realpath "$0")")
PATH=$here/../../build/bin:$PATH
silero=${PRETRAINED:?must name the output of egs/pretrained}/silero-vad.nnet

files() { find -L "$(realpath -e "$1")" -type f -regextype posix-extended -iregex '.*\.(wav|flac|ogg)' | sort; }
# The reference times are model-labelled: they are Silero's, on the speech before any noise.
label() { nnet-transcribe --format=rttm "$silero" "$1"; }

mkdir -p "$exp/train"
files "$speech" | awk '{ print "u" NR, $0 }' >"$exp/train/wav.scp"
label "$exp/train" >"$exp/train/rttm"
nnet-train --config="$here/conf/train.conf" --noise="$noise" "$@" "$silero" "$exp/train" "$exp"

# 100 utterances, each with 2 s more at both ends, at 0, 5 and 10 dB in turn.
mapfile -t utterances < <(files "$test_speech")
mapfile -t noises < <(files "$test_noise")
loudness() { sox "$1" -n stat 2>&1 | awk '/^RMS +amplitude/ { print $3 }'; }
mkdir -p "$exp"/{clean,noisy}
for index in {0..99}; do
  utterance=${utterances[index * ${#utterances[@]} / 100]}
  sox -R "$utterance" -r 16000 -c 1 "$exp/clean/$index.wav" pad 2 2
  sox -R -V1 "${noises[index * ${#noises[@]} / 100]}" -r 16000 -c 1 "$exp/noise.wav" repeat 99 trim 0 "$(soxi -D "$exp/clean/$index.wav")"
  gain=$(awk "BEGIN { print 0.5 * $(loudness "$utterance") / ($(loudness "$exp/noise.wav") + 1e-6) / 10 ^ ($((index % 3)) / 4) }")
  sox -R -V1 -m -v 0.5 "$exp/clean/$index.wav" -v "$gain" "$exp/noise.wav" "$exp/noisy/$index.wav"
done
label "$exp/clean" >"$exp/test.rttm"
for model in "$silero" "$exp/final.nnet"; do
  echo "$model"
  nnet-transcribe "$model" "$exp/noisy" | nnet-score "$exp/test.rttm" -
done
