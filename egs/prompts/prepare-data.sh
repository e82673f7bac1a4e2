#!/usr/bin/env bash
# Lists Asterisk's English prompts in data/train and data/test. Every tenth is for testing.
set -euo pipefail
export LC_ALL=C
root=${SOUNDS_ROOT:-}
sounds=$root/usr/share/asterisk/sounds/en_US_f_Allison
listing=$root/usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz
if [[ ! -f $listing || ! -d $sounds ]]; then
  echo "Install Debian's asterisk-core-sounds-en and asterisk-core-sounds-en-wav," \
    "or unpack them into a folder and name it in SOUNDS_ROOT." >&2
  exit 1
fi

mkdir -p data
work=$(mktemp -d data/new.XXXXXX)
trap 'rm -rf "$work"' EXIT
mkdir "$work"/{train,test}

count=0
# Prompts with digits or bracketed notes are left out: their text is not what is said.
gzip -dc "$listing" |
  sed -nE "s/^([^;][^:]*): ([A-Za-z' .,!?-]*[A-Za-z'.,!?-])\s*$/\1 \L\2/p" |
  sort -s -k1,1 |
  while read -r key words; do
    [[ -f $sounds/$key.wav ]] || continue
    ((++count % 10)) && part="train" || part="test"
    read -ra words <<<"${words//[.,!?-]/ }"
    echo "$key ${words[*]}" >>"$work/$part/text"
    echo "$key $sounds/$key.wav" >>"$work/$part/wav.scp"
  done
mv "$work"/{test,train} data
