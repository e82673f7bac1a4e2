#!/usr/bin/env bash
# Lists the AN4 corpus in data/train and data/test. For choosing settings, data/held-out has every
# seventh speaker of the training set, and data/rest the others.
set -euo pipefail
export LC_ALL=C
corpus=$(realpath "${1:?Usage: prepare-data.sh CORPUS-DIR}")
if [[ ! -f $corpus/etc/an4_train.fileids || ! -d $corpus/wav ]]; then
  echo "$corpus has no etc/an4_train.fileids or wav/; expected a copy of cmusphinx/an4." >&2
  exit 1
fi

mkdir -p data
work=$(mktemp -d data/new.XXXXXX)
trap 'rm -rf "$work"' EXIT
mkdir "$work"/{train,test,held-out,rest}

for part in train test; do
  # A key starts with its speaker: fash/an251-fash-b becomes fash-an251.
  tr -d '\r' <"$corpus/etc/an4_$part.fileids" | while IFS=/ read -r set speaker name; do
    echo "$speaker-${name%%-*} $corpus/wav/$set/$speaker/$name.wav"
  done | sort >"$work/$part/wav.scp"
  sed -E 's#</?s>##g; s/^ *(.*[^ ]) +\(([^-]+)-([^-]+)-.*/\3-\2 \1/' \
    "$corpus/etc/an4_$part.transcription" | sort >"$work/$part/text"
done

for list in wav.scp text; do
  awk -F- -v work="$work" -v list=$list '
    $1 != speaker { speaker = $1; ++count }
    { print >(work (count % 7 ? "/rest/" : "/held-out/") list) }' "$work/train/$list"
done
cp "$corpus/etc/an4.lm" "$work/corpus.arpa"
sed 's/[( ].*//' "$corpus/etc/an4.dic" | sort -u >"$work/words"
for made in "$work"/*; do
  rm -rf "data/${made##*/}"
  mv "$made" data
done
