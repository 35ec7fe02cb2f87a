#!/usr/bin/env bash
# A large cohort on Slurm: an array that preprocesses, one that trains, and a job that scores and compares.
# Repeat the command to resume it.
#   bash cohort-slurm.sh RAW OUT [sbatch options]
# RAW/pada.yaml holds the study's settings: `pada template neuroscan-227` prints a start.
# docs/batches.md explains the variables SHARDS, TRAIN_SHARDS, MODELS, PROTOCOL and FROM.
set -euo pipefail

raw=${1:?usage: cohort-slurm.sh RAW OUT [sbatch options]}
out=${2:?usage: cohort-slurm.sh RAW OUT [sbatch options]}
options=("${@:3}")
shards=${SHARDS:-20}
models=${MODELS:-pada ts-lr}
[[ -n ${FROM:-} ]] && models=${MODELS:-}
case ${PROTOCOL:-} in  # more jobs than pretrained models would each train the same one
cohort) train_shards=${TRAIN_SHARDS:-5} ;;
pooled) train_shards=${TRAIN_SHARDS:-1} ;;
*) train_shards=${TRAIN_SHARDS:-$shards} ;;
esac
pada=$(command -v pada) || {
    echo "error: pada is not on the PATH; activate its environment" >&2
    exit 2
}
study=("$pada" "$raw" "$out" "$shards" "$models" "${PROTOCOL:-}" "${FROM:-}")

# sbatch refuses two ways of asking for memory at once.
memory=${SBATCH_MEM_PER_NODE:-}${SBATCH_MEM_PER_CPU:-}${SBATCH_MEM_PER_GPU:-}
[[ -n $memory || " ${*:3}" =~ \ --mem(-per-[cg]pu)?[=\ ] ]] || options+=(--mem-per-cpu=4G)

job=
submit() {  # STAGE and its number of parts. It waits for the stage before, even if a subject failed there.
    job=$(sbatch --parsable --output="$out/logs/$1-%a.log" ${options[@]+"${options[@]}"} --array="1-$2" \
        ${job:+"--dependency=afterany:$job"} "$(dirname "$0")/cohort-stage.sh" "$1" "/$2" "${study[@]}")
    job=${job%%;*}
    echo "Submitted $1 as job $job."
}

mkdir -p "$out/logs"
submit preprocess "$shards"
submit train "$train_shards"
submit score 1
