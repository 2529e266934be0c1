#!/usr/bin/env bash
# The least that Slurm can be asked to do: an array, and dependencies. It waits by looking at a file.
set -euo pipefail

submit() { sbatch --parsable --output=/dev/null "$@"; }

if [[ $1 == fan ]]; then
  # shellcheck disable=SC2016 # The job expands it.
  array=$(submit --array=0-199 --wrap='echo $SLURM_ARRAY_TASK_ID > out/$SLURM_ARRAY_TASK_ID')
  submit --dependency="afterok:$array" --wrap='cat out/* > all; touch done'
else
  after=()
  for i in {0..9}; do
    after=(--dependency="afterok:$(submit "${after[@]}" --wrap="echo $i >> all; [ $i != 9 ] || touch done")")
  done
fi
until [[ -e "done" ]]; do sleep 0.05; done
