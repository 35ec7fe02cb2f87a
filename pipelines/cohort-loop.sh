#!/usr/bin/env bash
# A large cohort on one machine. Repeat the command to resume it.
#   bash cohort-loop.sh RAW OUT
# RAW/pada.yaml holds the study's settings: `pada template neuroscan-227` prints a start.
# docs/batches.md explains the variables SHARDS, MODELS, PROTOCOL and FROM.
set -uo pipefail

raw=${1:?usage: cohort-loop.sh RAW OUT}
out=${2:?usage: cohort-loop.sh RAW OUT}
shards=${SHARDS:-4}
models=${MODELS:-pada ts-lr}
[[ -n ${FROM:-} ]] && models=${MODELS:-}
study=(pada "$raw" "$out" "$shards" "$models" "${PROTOCOL:-}" "${FROM:-}")

status=0
stage() {
    bash "$(dirname "$0")/cohort-stage.sh" "$@" "${study[@]}"
    case $? in 0) ;; 1) status=1 ;; *) exit 2 ;; esac
}

for shard in $(seq "$shards"); do
    stage preprocess "$shard/$shards"
done
stage train 1/1
stage score 1/1
exit $status
