#!/usr/bin/env bash
# A large cohort on one machine, a shard at a time. Repeat the command to resume it.
#   bash cohort-loop.sh RAW OUT
# RAW/pada.yaml holds the study's settings: `pada template neuroscan-227` prints a start.
# Each subject is trained alone; docs/batches.md shards the protocols that learn from others.
set -uo pipefail

raw=${1:?usage: cohort-loop.sh RAW OUT}
out=${2:?usage: cohort-loop.sh RAW OUT}
shards=${SHARDS:-4}  # at most one per subject
read -ra models <<<"${MODELS:-pada ts-lr}"
pipeline=()
[[ -f $raw/pada.yaml ]] && pipeline=(--pipeline "$raw/pada.yaml")

status=0
step() {  # a subject that fails stops no other, but shows in the exit status
    pada "$@"
    case $? in 0) ;; 1) status=1 ;; *) exit 2 ;; esac
}

for shard in $(seq "$shards"); do
    step preprocess "$raw" "$out/data-$shard.h5" --shard "$shard/$shards"
    for model in "${models[@]}"; do
        step train "$out/data-$shard.h5" --model "$model" --out "$out/runs/$model" ${pipeline[@]+"${pipeline[@]}"}
    done
done
step evaluate "$out/runs"
step noise-test "$out/runs" ${pipeline[@]+"${pipeline[@]}"}
step stats "$out/runs" --reference "${models[0]}" --out "$out/stats.csv"
exit $status
