#!/usr/bin/env bash
# Tries the grammars on commands and on other sentences, and prints how many come out right.
#
#   run.sh MODEL [AN4-DIR]
#
# TUNE=1 takes the tuning sets in place of the test sets, and scores a range of tolerances.
set -euo pipefail
model=${1:?Usage: run.sh MODEL [AN4-DIR]}
[[ ! -e $model ]] || model=$(realpath "$model")
an4=${2:+$(realpath "$2")}
cd "$(dirname "$0")"
PATH=$PWD/../../build/bin:$PATH

part='test' options=() tolerances=()
[[ -z ${TUNE:-} ]] || part=tuning options=(--grammar-tolerance=20) tolerances=({0..12})

try() {
  local grammar=$1 set=$2
  nnet-transcribe --grammar="$grammar" --format=json "${options[@]}" "$model" \
    "scp:data/$set/wav.scp" >"exp/$set.json"
  echo "$grammar on $set:"
  ./score.py "data/$set/expected" "exp/$set.json" "${tolerances[@]}"
}

./prepare-data.sh "$part" ${an4:+"$an4"}
mkdir -p exp
try home.gram $part
[[ -z $an4 ]] || try an4.gram an4-$part
