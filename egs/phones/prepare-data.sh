#!/usr/bin/env bash
# Lists festvox-ru in data/train and data/test. Every tenth sentence is for testing. `text` has the
# phones without pauses; `frame-targets` has a class for each 10 ms, and data/phones their names.
set -euo pipefail
export LC_ALL=C
voice=${FESTVOX_ROOT:-}/usr/share/festival/voices/russian/msu_ru_nsh_clunits
if [[ ! -d $voice/lab ]]; then
  echo "Install Debian's festvox-ru, or unpack it into a folder and name that in FESTVOX_ROOT." >&2
  exit 1
fi

mkdir -p data
work=$(mktemp -d data/new.XXXXXX)
trap 'rm -rf "$work"' EXIT
mkdir "$work"/{train,test}

# A line of a .lab file has a phone's end in seconds, a colour, and its name.
awk 'NF == 3 { print $3 }' "$voice"/lab/*.lab | sort -u >"$work/phones"
count=0
for lab in "$voice"/lab/*.lab; do
  key=$(basename "$lab" .lab)
  ((++count % 10)) && part="train" || part="test"
  echo "$key $voice/wav/$key.wav" >>"$work/$part/wav.scp"
  awk -v line="$key" 'NF == 3 && $3 != "pau" { line = line " " $3 } END { print line }' "$lab" \
    >>"$work/$part/text"
  # Frames of 400 samples start every 160, and take the phone at their middle.
  frames=$(((($(wc -c <"$voice/wav/$key.wav") - 44) / 2 - 400) / 160 + 1))
  awk -v key="$key" -v frames="$frames" '
    function fill(end) {
      for (; frame < frames && frame * 0.01 + 0.0125 < end; ++frame) printf " [ %d 1 ]", class
    }
    BEGIN { printf "%s", key }
    NR == FNR { classes[$1] = NR - 1; next }
    NF == 3 { class = classes[$3]; fill($1) }
    END { fill(frames); print "" }' "$work/phones" "$lab" >>"$work/$part/frame-targets"
done
mv "$work"/{phones,test,train} data
