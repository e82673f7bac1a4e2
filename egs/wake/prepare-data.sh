#!/usr/bin/env bash
# Lists a wake word's examples and counter-examples in a data folder. The voice detector finds where
# the word is in each recording.
#
#   prepare-data.sh WORD RECORDINGS SPEECH NOISE VAD-MODEL DATA-DIR
set -euo pipefail
export LC_ALL=C
word=$1 recordings=$2 speech=$3 noise=$4 vad=$5 data=$6
mkdir -p "$data"

list() { # PREFIX FOLDER
  find -L "$(realpath -e "$2")" -type f ! -name '.*' -regextype posix-extended \
    -iregex '.*\.(wav|flac|ogg|opus|mp3|aiff?|au|sph|caf)' | sort | awk -v prefix="$1" '{ print prefix NR, $0 }' |
    grep . || { echo "$2 holds no audio that Linnet can decode." >&2 && exit 1; }
}
list word "$recordings" >"$data/words.scp"
list speech "$speech" >"$data/speech.scp"
list noise "$noise" >"$data/noise.scp"
# The same files without labels, for the parts of the word.
sed s/^word/part/ "$data/words.scp" | cat - "$data"/{words,speech,noise}.scp >"$data/wav.scp"

nnet-transcribe --min-pause=0.4 --padding=0 "$vad" "scp:$data/words.scp" "scp:$data/speech.scp" |
  WORD=$word DATA=$data awk -f "$(dirname "$0")/examples.awk" >"$data/segments"
awk '{ print $1, $1, 0, -1 }' "$data/noise.scp" >>"$data/segments"
echo "Found speech in $(wc -l <"$data/rttm") of the $(wc -l <"$data/words.scp") recordings of the word." >&2
