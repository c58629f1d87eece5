# @package _global_
# A sweep as a Slurm array. Add your site's settings: hydra.launcher.partition=gpu hydra.launcher.account=...
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  mode: MULTIRUN
  launcher:
    name: arraysed
    tasks_per_node: 1  # With trainer=ddp, this one task starts a process for each GPU.
    gpus_per_node: 1
    cpus_per_task: 8
    mem_gb: 16
    timeout_min: 240
    max_num_timeout: 20  # A job that runs out of time is requeued, and resumes. So is one that is pre-empted.
