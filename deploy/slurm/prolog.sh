#!/bin/bash
# Slurm's Prolog: starts recording the job's GPUs on this node. docs/reference/cluster.md says how to install it.
#
# It runs as root, and so touches no path that the job's user names. record-job.sh does that, as the user.
# A status other than 0 would drain the node.
trap 'exit 0' EXIT
set -eu
exec </dev/null >/dev/null 2>&1
export PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin
: "${GPUSCOPE:=gpuscope}" "${GPUSCOPE_INTERVAL:=2s}" "${GPUSCOPE_STATE:=/run/gpuscope-slurm}"

[ -n "${SLURM_JOB_GPUS-}" ] || exit
here=$(dirname "$(readlink -f "$0")")
state=$GPUSCOPE_STATE/$SLURM_JOB_ID.$SLURMD_NODENAME
as_user=(setpriv --reuid "$SLURM_JOB_UID" --regid "$SLURM_JOB_GID" --init-groups --no-new-privs)
[ "$SLURM_JOB_UID" != "$EUID" ] || as_user=()

# The epilog ends the recording through the pipe, and the lock tells it when the report is written.
cd /
umask 077
mkdir -p "$state"
rm -f "$state/stop" "$state/lock"
mkfifo "$state/stop"
: >"$state/lock"
exec 3<>"$state/stop" 4<"$state/lock"
flock -n 4

facts=(PATH="$PATH")
for name in SLURM_CONF SLURM_JOB_{ID,USER,WORK_DIR,STDOUT,COMMENT,START_TIME}; do
    [ -z "${!name-}" ] || facts+=("$name=${!name}")
done

# Slurm kills this process group when the prolog ends. The first setsid leaves it, and the second does not wait.
setsid -w setsid -f "${as_user[@]}" env -i "${facts[@]}" \
    bash "$here/record-job.sh" "$GPUSCOPE" "$GPUSCOPE_INTERVAL" "$SLURM_JOB_ID" "$SLURMD_NODENAME" "$SLURM_JOB_GPUS" \
    <&3 3<&-
