#!/usr/bin/env bash
# Runs stint's controller as a Slurm job, for sites that kill long processes on login nodes.
#
#   sbatch [--partition=P --time=T --mem=M ...] stint-controller.sbatch [RUN-ARGUMENT...]
#
# It runs `stint run RUN-ARGUMENT...` in the folder that it was submitted from. Shortly before its
# time limit it stops the controller, which leaves the workflow's jobs running, and submits a copy
# of itself to carry on. $STINT names the program, if `stint` is not on PATH.
#
#SBATCH --job-name=stint-controller
#SBATCH --output=stint-controller-%j.log
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@120
set -uo pipefail

arguments=("$@")
controller=
time_is_up=false

stop_controller() {
  time_is_up=true
  [[ -z $controller ]] || kill -USR1 "$controller" 2>/dev/null
}

submit_successor() {
  local job options=(--job-name="$SLURM_JOB_NAME" --partition="$SLURM_JOB_PARTITION")
  job=$(scontrol --oneliner show job "$SLURM_JOB_ID") && [[ $job =~ \ TimeLimit=([^ ]+) ]] || return 1
  options+=(--time="${BASH_REMATCH[1]}")
  [[ -z ${SLURM_JOB_ACCOUNT:-} ]] || options+=(--account="$SLURM_JOB_ACCOUNT")
  [[ -z ${SLURM_JOB_QOS:-} ]] || options+=(--qos="$SLURM_JOB_QOS")
  [[ -z ${SLURM_CPUS_PER_TASK:-} ]] || options+=(--cpus-per-task="$SLURM_CPUS_PER_TASK")
  if [[ -n ${SLURM_MEM_PER_NODE:-} ]]; then
    options+=(--mem="$SLURM_MEM_PER_NODE")
  elif [[ -n ${SLURM_MEM_PER_CPU:-} ]]; then
    options+=(--mem-per-cpu="$SLURM_MEM_PER_CPU")
  fi
  # $0 is Slurm's copy of this script, which lasts as long as the job.
  sbatch "${options[@]}" "$0" "${arguments[@]}"
}

# Slurm falls back to /tmp when a node cannot enter the folder.
cd "${SLURM_SUBMIT_DIR:?submit this script with sbatch}" || exit 2

trap stop_controller USR1
"${STINT:-stint}" run "${arguments[@]}" &
controller=$!
if $time_is_up; then stop_controller; fi

# A trapped signal ends `wait` early, so wait until the controller is really gone.
while kill -0 "$controller" 2>/dev/null; do wait "$controller"; done
wait "$controller"
status=$?
controller=
if ! $time_is_up || ((status != 128 + $(kill -l USR1))); then exit "$status"; fi

# --continue keeps failed tasks failed. Without it, every hand-over would try them again.
[[ ${arguments[0]:-} == --continue ]] || arguments=(--continue "${arguments[@]}")

# The time limit bounds this loop. If an sbatch that seemed to fail did queue a job, the workflow's
# lock keeps the two successors from running at once.
pause=2
until submit_successor; do
  echo "stint-controller: could not submit a successor; trying again in $pause s" >&2
  sleep "$pause"
  pause=$((pause < 8 ? pause * 2 : 15))
done
