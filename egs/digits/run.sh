#!/usr/bin/env bash
# Trains a recogniser of spoken digits, and tests it on the data set's own test takes.
#
#   run.sh [FSDD-FOLDER-OR-ARCHIVE] [NNET-TRAIN-OPTION...]
#
# For your own words, copy this folder and fill data/train and data/test.
set -euo pipefail
corpus=''
if [[ ${1:---} != --* ]]; then
  corpus=$(realpath -e "$1")
  shift
fi
cd "$(dirname "$0")"
PATH=$PWD/../../build/bin:$PATH

[[ -z $corpus && -d data/train ]] || ./prepare-data.sh "$corpus"
nnet-train --config=conf/train.conf "$@" conf/nnet.proto data/train exp
nnet-transcribe exp/final.nnet scp:data/test/wav.scp >exp/test.hyp
nnet-score --examples=5 data/test/text exp/test.hyp
