#!/usr/bin/env bash
# Trains a streaming spotter of the ten digits, and runs it over one long recording.
#
#   run.sh [FSDD-FOLDER-OR-ARCHIVE] [NNET-TRAIN-OPTION...]
set -euo pipefail
export LC_ALL=C
corpus=''
if [[ ${1:---} != --* ]]; then
  corpus=$(realpath -e "$1")
  shift
fi
cd "$(dirname "$0")"
PATH=$PWD/../../build/bin:$PATH

[[ -z $corpus && -f data/test.wav ]] || ./prepare-data.sh "$corpus"
# The wav.scp that we wrote joins recordings with a command.
nnet-train --allow-pipes=true --config=conf/train.conf "$@" conf/nnet.proto data/train exp
nnet-info exp/final.nnet | grep look-ahead
for threshold in 0.2 0.5 0.8; do
  nnet-transcribe --keywords=zero,one,two,three,four,five,six,seven,eight,nine \
    --threshold=$threshold exp/final.nnet - <data/test.wav >exp/found.$threshold
  printf 'threshold %s: ' $threshold
  awk -v seconds=$(($(wc -c <data/test.wav) / 16000)) -f score.awk data/test.times exp/found.$threshold
done
