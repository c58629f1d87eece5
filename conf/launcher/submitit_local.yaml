# @package _global_
# The Slurm launcher's machinery without a cluster, for a trial. All jobs start at once.
defaults:
  - override /hydra/launcher: submitit_local

hydra:
  mode: MULTIRUN
  launcher:
    timeout_min: 10080
