#!/usr/bin/env bash
# Trains a character recogniser on telephone prompts, and tests it on prompts that it has not heard.
# Options go to nnet-train. For your own speech, copy this folder and fill data/train and data/test.
set -euo pipefail
cd "$(dirname "$0")"
PATH=$PWD/../../build/bin:$PATH

[[ -d data/train ]] || ./prepare-data.sh

# A long prompt has no more weight in training than a single word, so it is learnt better in phrases.
train=data/train
if [[ ! -f $train/segments ]]; then
  echo "== Training a rough model, to cut the long prompts into phrases"
  nnet-train --config=conf/train.conf "$@" --epochs=16 --average=1 --batch-size=4 \
    --time-masks=0 --freq-masks=0 conf/nnet.proto $train exp/rough
  mkdir -p exp/phrases
  cp $train/wav.scp exp/phrases
  nnet-align exp/rough/final.nnet $train | awk -v folder=exp/phrases -f cut-phrases.awk
  train=exp/phrases
fi

printf '\n== Training the recogniser\n'
nnet-train --config=conf/train.conf "$@" conf/nnet.proto $train exp

printf '\n== Character errors on the test prompts, with greedy search\n'
nnet-transcribe exp/final.nnet scp:data/test/wav.scp >exp/test.hyp
nnet-score --units=characters data/test/text exp/test.hyp

printf '\n== Sentences and word errors, with trigrams of the training text\n'
nnet-lm data/train exp/words.lm
nnet-transcribe --lm=exp/words.lm --lm-weight=2 --word-bonus=0 exp/final.nnet \
  scp:data/test/wav.scp >exp/test-lm.hyp
nnet-score --examples=8 data/test/text exp/test-lm.hyp
