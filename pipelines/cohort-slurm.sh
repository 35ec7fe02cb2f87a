#!/usr/bin/env bash
#SBATCH --job-name=pada
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=4G
#SBATCH --time=04:00:00
# A large cohort as a Slurm job array, then one job that scores and compares. Repeat it to resume.
#   bash cohort-slurm.sh RAW OUT [sbatch options]
# RAW/pada.yaml holds the study's settings: `pada template neuroscan-227` prints a start.
# Each subject is trained alone; docs/batches.md shards the protocols that learn from others.
set -euo pipefail

raw=${1:?usage: cohort-slurm.sh RAW OUT [sbatch options]}
out=${2:?usage: cohort-slurm.sh RAW OUT [sbatch options]}
shards=${SHARDS:-20}  # at most one per subject
read -ra models <<<"${MODELS:-pada ts-lr}"
pipeline=()
[[ -f $raw/pada.yaml ]] && pipeline=(--pipeline "$raw/pada.yaml")

case ${PADA_STAGE:-submit} in
submit)
    mkdir -p "$out/logs"
    array=$(PADA_STAGE=shard sbatch --parsable --array="1-$shards" --output="$out/logs/shard-%a.log" "${@:3}" "$0" "$raw" "$out")
    PADA_STAGE=finish sbatch --dependency="afterany:${array%%;*}" --output="$out/logs/finish.log" "${@:3}" "$0" "$raw" "$out"
    ;;
shard)
    status=0  # a subject that fails stops no other, but shows in the exit status
    data=$out/data-$SLURM_ARRAY_TASK_ID.h5
    pada preprocess "$raw" "$data" --shard "$SLURM_ARRAY_TASK_ID/$shards" || status=$?
    for model in "${models[@]}"; do
        pada train "$data" --model "$model" --out "$out/runs/$model" ${pipeline[@]+"${pipeline[@]}"} || status=$?
    done
    exit $status
    ;;
finish)
    pada evaluate "$out/runs"
    pada noise-test "$out/runs" ${pipeline[@]+"${pipeline[@]}"}
    pada stats "$out/runs" --reference "${models[0]}" --out "$out/stats.csv"
    ;;
esac
