#!/usr/bin/env bash
#SBATCH --job-name=pada
#SBATCH --cpus-per-task=1
#SBATCH --time=04:00:00
# One stage of a cohort's study, for cohort-loop.sh and cohort-slurm.sh. Keep the three together.
# All that it needs is in its arguments, since a cluster may not pass the environment on.
set -uo pipefail

stage=$1  # preprocess, train or score
part=$2  # I/N, or /N in a job array
[[ $part == /* ]] && part=$SLURM_ARRAY_TASK_ID$part
pada=$3
raw=$4
out=$5
shards=$6
read -ra models <<<"$7"
protocol=$8
from=$9

pipeline=()
[[ -f $raw/pada.yaml ]] && pipeline=(--pipeline "$raw/pada.yaml")

status=0
step() {  # a subject that fails stops no other, but shows in the exit status
    "$pada" "$@"
    local own=$?
    ((own > 1)) && exit $own
    ((own == 0)) || status=1
}

run_of() {  # a model's folder; FILE.py:NAME goes by NAME
    echo "${1##*:}${protocol:+-$protocol}"
}

case $stage in
preprocess)
    step preprocess "$raw" "$out/data-${part%/*}.h5" --shard "$part"
    ;;
train)
    # Every part reads all the files, as some protocols learn from the other subjects.
    common=(--shard "$part" ${pipeline[@]+"${pipeline[@]}"})
    for shard in $(seq "$shards"); do
        [[ -f $out/data-$shard.h5 ]] && common+=("$out/data-$shard.h5")
    done
    [[ -n $from ]] && step train "${common[@]}" --from "$from" --out "$out/runs/calibrated"
    for model in ${models[@]+"${models[@]}"}; do
        step train "${common[@]}" --model "$model" ${protocol:+--protocol "$protocol"} --out "$out/runs/$(run_of "$model")"
    done
    ;;
score)
    step evaluate "$out/runs"
    step noise-test "$out/runs" ${pipeline[@]+"${pipeline[@]}"}
    reference=calibrated
    [[ -z $from ]] && reference=$(run_of "${models[0]}")
    runs=("$out"/runs/*/)
    ((${#runs[@]} > 1)) && step stats "$out/runs" --common-subjects --reference "$reference" --out "$out/stats.csv"
    ;;
esac
exit $status
