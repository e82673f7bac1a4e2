#!/usr/bin/env bash
# Trains a phone recogniser by CTC on read Russian sentences. Options go to nnet-train.
set -euo pipefail
cd "$(dirname "$0")"
PATH=$PWD/../../build/bin:$PATH

[[ -d data/train ]] || ./prepare-data.sh
nnet-train --config=conf/train.conf "$@" conf/nnet.proto data/train exp
nnet-transcribe exp/final.nnet scp:data/test/wav.scp >exp/test.hyp
nnet-score --examples=2 data/test/text exp/test.hyp
