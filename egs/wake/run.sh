#!/usr/bin/env bash
# Makes EXP/final.nnet, which finds a wake word for nnet-transcribe --keywords=WORD.
#
#   run.sh WORD RECORDINGS SPEECH NOISE EXP [NNET-TRAIN-OPTION...]
#
# RECORDINGS, SPEECH and NOISE are folders of audio: the word said once in each file, an hour or more
# of other speech, and noise or music. PRETRAINED may name the output of egs/pretrained.
set -euo pipefail
export LC_ALL=C
usage="Usage: run.sh WORD RECORDINGS SPEECH NOISE EXP [OPTION...]"
word=${1:?$usage} recordings=${2:?$usage} speech=${3:?$usage} noise=${4:?$usage} exp=${5:?$usage}
shift 5
here=$(dirname "$(realpath "$0")")
PATH=$here/../../build/bin:$PATH
word=${word// /_}

# An earlier run's model is neither lost nor left to pass for this run's.
[[ ! -e $exp/final.nnet ]] || mv --verbose --backup=numbered "$exp/final.nnet" "$exp/previous.nnet" >&2

pretrained=${PRETRAINED:-$exp/pretrained}
if [[ -z ${PRETRAINED:-} && ! -f $pretrained/speech-embedding.nnet ]]; then
  nnet-fetch --to="$pretrained" silero-vad speech-embedding >/dev/null
fi
"$here/prepare-data.sh" "$word" "$recordings" "$speech" "$noise" "$pretrained/silero-vad.nnet" "$exp/data"

# The published embedding stays as it is, under a small new network.
embedding=$pretrained/speech-embedding.nnet
frozen=$(nnet-info --print-args=false "$embedding" | awk '$1 == "num-components" { print $2 }')
{ cat "$here/conf/head.proto" && echo "<Symbols> 2 <none> $word </Symbols>"; } |
  nnet-initialize --print-args=false - - | nnet-concat --print-args=false "$embedding" - "$exp/start.nnet"
nnet-train --config="$here/conf/train.conf" --freeze="1-$frozen" --noise="$noise" "$@" \
  "$exp/start.nnet" "$exp/data" "$exp/training"

# The word is far rarer in use than in training, so its odds are divided by ten. README.md has
# the calibration.
prior="<Nnet> <AddShift> 2 2 [ 0 -2.3 ] <LogSoftmax> 2 2 </Nnet> <Symbols> 2 <none> $word </Symbols>"
nnet-concat --print-args=false "$exp/training/final.nnet" - "$exp/final.nnet" <<<"$prior"
