#!/bin/bash
# The whole study as one job on one node, with the local executor. With kflows on the PATH:
#
#   sbatch slurm/one-node.sbatch                              all 132 systems
#   sbatch --partition=long slurm/one-node.sbatch --system Lorenz -o lorenz
#
# Arguments after the script's name go to `kflows cv`. If the job ends early, submit it again: it resumes.
#SBATCH --job-name=kflows
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=16
#SBATCH --mem-per-cpu=1G
#SBATCH --time=1:00:00
#SBATCH --output=kflows-%j.log
set -euo pipefail

[ $# -gt 0 ] || set -- --all
exec kflows cv --executor local "$@"
