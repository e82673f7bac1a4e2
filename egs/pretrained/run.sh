#!/usr/bin/env bash
# Makes a model file of each of four published models.
#
#   run.sh DOWNLOADS OUT [silero-vad] [firered-vad] [openwakeword] [wav2vec2]
#
# DOWNLOADS is a folder as download.sh leaves it. With no name it makes all four.
set -euo pipefail
usage="Usage: run.sh DOWNLOADS OUT [NAME...]"
downloads=${1:?$usage} out=${2:?$usage}
shift 2
PATH=$(dirname "$(realpath "$0")")/../../build/bin:$PATH
mkdir -p "$out"

# These print a model's text: one with no layers but the blocks given, and layers of one value each.
blocks() { echo "<Nnet> </Nnet> $*"; }
each() { echo "$1 <InputDim> $2 <InitParam> $3" | nnet-initialize --print-args=false - -; }
join() { nnet-concat --print-args=false "$@"; }

silero-vad() {
  # A window of 576 samples every 512, with 64 zeros before the first.
  join <(nnet-import --hop=512 --pad-left=64 "$1/silero_vad_16k_sequence.onnx" -) \
    <(blocks '<Symbols> 1 speech </Symbols>') "$2"
}

firered-vad() {
  join <(blocks '<Frontend> <NumMelBins> 80 <Dither> 0 </Frontend>') \
    <(cmvn-to-nnet --print-args=false "$1/cmvn.ark" -) \
    <(nnet-import "$1/fireredvad_stream_vad_with_cache.onnx" -) \
    <(blocks '<Symbols> 1 speech </Symbols>') "$2"
}

openwakeword() {
  # The embedding alone is the start of other wake words.
  local embedding=$out/speech-embedding.nnet
  join <(nnet-import --full-scale=32768 --drop-peak-floor "$1/melspectrogram.onnx" -) \
    <(each '<Rescale>' 32 0.1) <(each '<AddShift>' 32 2) \
    <(nnet-import --time-axis=1 "$1/embedding_model.onnx" -) "$embedding"
  join "$embedding" <(nnet-import "$1/alexa_v0.1.onnx" -) <(blocks '<Symbols> 1 alexa </Symbols>') "$2"
}

wav2vec2() { nnet-import "$1" "$2"; }

names=("$@")
((${#names[@]})) || names=(silero-vad firered-vad openwakeword wav2vec2)
for name in "${names[@]}"; do
  case $name in
    silero-vad | firered-vad | openwakeword | wav2vec2) "$name" "$downloads/$name" "$out/$name.nnet" ;;
    *) echo "run.sh: found '$name', expected silero-vad, firered-vad, openwakeword or wav2vec2" >&2 && exit 1 ;;
  esac
done
