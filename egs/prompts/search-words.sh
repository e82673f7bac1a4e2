#!/usr/bin/env bash
# After run.sh: word errors with no word list, with the training text's words, and with its bigrams.
set -euo pipefail
cd "$(dirname "$0")"
PATH=$PWD/../../build/bin:$PATH

cut -d' ' -f2- data/train/text | tr ' ' '\n' | sort -u >exp/words.txt
awk -f bigrams.awk data/train/text >exp/bigrams.arpa
score() { nnet-transcribe "$@" exp/final.nnet scp:data/test/wav.scp | nnet-score data/test/text -; }
echo "greedy     $(score)"
echo "word list  $(score --words=exp/words.txt)"
echo "bigrams    $(score --lm=exp/bigrams.arpa)"
