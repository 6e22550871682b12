#!/bin/sh
# 10,000 runs as a Slurm array. Start it in a folder that the nodes share, on a machine like them.
set -eu
shards=20

upset inject --runs 10000 --fail-above sdc=2% --prepare-only --out prepared -- "$@"

# Slurm sets this variable in each task.
# shellcheck disable=SC2016
task='$SLURM_ARRAY_TASK_ID'
array=$(sbatch --parsable --array="1-$shards" --cpus-per-task=4 \
  --wrap "upset worker --campaign prepared/handout.db --shard $task/$shards -j 4 --out shard-$task")

# After any end, so that a task that failed is named and its runs can be resumed.
sbatch --dependency="afterany:${array%%;*}" --wrap 'upset merge shard-* --out whole'
