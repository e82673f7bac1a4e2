#!/usr/bin/env bash
# Downloads published models from their makers, and prints each one's licence.
#
#   download.sh DOWNLOADS [silero-vad] [firered-vad] [openwakeword] [wav2vec2]
#
# With no name it takes all four. It needs Python's venv module, and git for FireRedVAD.
set -euo pipefail
downloads=${1:?Usage: download.sh DOWNLOADS [NAME...]}
shift
mkdir -p "$downloads" && cd "$downloads"
work=$(mktemp -d "$PWD/partial.XXXXXX")
trap 'rm -rf "$work"' EXIT
python3 -m venv "$work/clients"
pip() { "$work/clients/bin/pip" --quiet --disable-pip-version-check "$@"; }

from_wheel() { # NAME REQUIREMENT FOLDER-INSIDE
  pip download --no-deps -d "$work/$1" "$2"
  python3 -m zipfile -e "$work/$1"/*.whl "$work/$1"
  mv "$work/$1/$3" "$1"
}

silero-vad() { from_wheel silero-vad silero-vad==6.3 silero_vad/data; }
openwakeword() { from_wheel openwakeword openwakeword==0.5.1 openwakeword/resources/models; }

firered-vad() {
  git clone --quiet https://github.com/FireRedTeam/FireRedVAD "$work/repository"
  git -C "$work/repository" checkout --quiet c30ec49e8cc6
  mkdir "$work/firered-vad"
  cp "$work"/repository/{LICENSE,pretrained_models/onnx_models/{cmvn.ark,fireredvad_stream_vad_with_cache.onnx}} \
    "$work/firered-vad"
  mv "$work/firered-vad" .
}

wav2vec2() {
  pip install huggingface_hub
  "$work/clients/bin/hf" download --local-dir "$work/wav2vec2" facebook/wav2vec2-base-960h \
    {config,preprocessor_config,tokenizer_config,special_tokens_map,vocab}.json model.safetensors >/dev/null
  mv "$work/wav2vec2" .
}

declare -A licences=(
  [silero-vad]="Silero Team; MIT"
  [firered-vad]="FireRed Team; Apache-2.0"
  [openwakeword]="David Scripka. Google's embedding is Apache-2.0; the wake words are CC BY-NC-SA 4.0, not for commercial use"
  [wav2vec2]="Meta AI; Apache-2.0"
)
names=("$@")
((${#names[@]})) || names=(silero-vad firered-vad openwakeword wav2vec2)
for name in "${names[@]}"; do
  echo "$name: ${licences[$name]:?expected silero-vad, firered-vad, openwakeword or wav2vec2}"
  [[ -d $name ]] || "$name"
done
