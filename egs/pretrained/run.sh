#!/usr/bin/env bash
# Makes model files, in fp32, of published models whose makers' files are here already. To download
# a model, use nnet-fetch itself.
#
#   run.sh DOWNLOADS OUT [NAME...]
#
# DOWNLOADS has a folder for each NAME. With no name it makes the four of README.md's figures.
set -euo pipefail
usage="Usage: run.sh DOWNLOADS OUT [NAME...]"
downloads=${1:?$usage} out=${2:?$usage}
shift 2
PATH=$(dirname "$(realpath "$0")")/../../build/bin:$PATH

import() { nnet-fetch --precision=fp32 --from="$downloads/$1" --to="$out" "$2" >/dev/null; }

names=("$@")
((${#names[@]})) || names=(silero-vad firered-vad openwakeword wav2vec2)
for name in "${names[@]}"; do
  import "$name" "$name"
  # The embedding alone is the start of other wake words.
  [[ $name != openwakeword ]] || import openwakeword speech-embedding
done
