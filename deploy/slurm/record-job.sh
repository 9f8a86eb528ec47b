#!/bin/bash
# record-job.sh GPUSCOPE INTERVAL JOB NODE GPUS
#
# prolog.sh starts this as the job's user. It records until a line comes on standard input, and then leaves
# gpuscope-JOB.txt and .html beside the job's output. The folder gpuscope-JOB has each node's recording.
set -u
shopt -s nullglob
gpuscope=$1 interval=$2 job=$3 node=$4 gpus=$5
name=gpuscope-$job

comment=${SLURM_JOB_COMMENT-} output=${SLURM_JOB_STDOUT-} work=${SLURM_JOB_WORK_DIR-}
# Slurm tells a prolog the job's start time, comment and output file together. An old one tells none of them, and only
# then is the controller asked: a question from every node of every job slows it down.
if [ -z "${SLURM_JOB_START_TIME-}$comment$output" ]; then
    for _ in 1 2 3; do
        facts=$(timeout 10 scontrol show job "$job" </dev/null) && break
        sleep 1
    done
    fact() {
        sed -n "s/^ *$1=//p" <<<"$facts" | tail -n 1
    }
    comment=$(fact Comment) output=$(fact StdOut) work=${work:-$(fact WorkDir)}
fi
[[ $comment != *no-gpuscope* ]] || exit 0

# The output file is given as the user wrote it: perhaps relative, or with placeholders.
output=${output//%j/$job}
output=${output//%u/${SLURM_JOB_USER-}}
[[ $output == /* ]] || output=$work/$output
# A job of srun or salloc has no output file, and one of sbatch may have /dev/null.
[[ $output != /dev/* ]] || output=
enter() {
    [[ $1 == /* ]] && cd "$1" && mkdir -p "$name" && [ -O "$name" ] && touch "$name/.recording-$node"
}
enter "${output%/*}" || enter "$work" || exit 1
rmdir "$name/.reporting" # of a node that crashed before the job was requeued

log=$name/$node.log
"$gpuscope" record --control --interval "$interval" --gpu "$gpus" -o "$name/$node.gpuscope" >>"$log" 2>&1
rm -f "$name/.recording-$node"

# The first node to get here writes the report, once the others have finished or have had their time.
mkdir "$name/.reporting" || exit 0
for _ in {1..100}; do
    recording=("$name"/.recording-*)
    [ ${#recording[@]} -gt 0 ] || break
    sleep 0.2
done
if timeout 300 "$gpuscope" report "$name" >"$name/.report" 2>>"$log"; then
    mv -fT "$name/.report" "$name.txt"
    timeout 300 "$gpuscope" report "$name" --html "$name.html" 2>>"$log"
fi
rmdir "$name/.reporting"
