#!/usr/bin/env bash
# Trains a character recogniser on telephone prompts, and tests it on prompts that it has not heard.
# Options go to nnet-train. For your own speech, copy this folder and fill data/train and data/test.
set -euo pipefail
cd "$(dirname "$0")"
PATH=$PWD/../../build/bin:$PATH

[[ -d data/train ]] || ./prepare-data.sh
nnet-train --config=conf/train.conf "$@" conf/nnet.proto data/train exp
nnet-transcribe exp/final.nnet scp:data/test/wav.scp >exp/test.hyp
nnet-score --units=characters --examples=5 data/test/text exp/test.hyp
