# One job: separate every mixture of a folder, and score the estimates against the true images.
defaults:
  - _self_
  - wandb: default
  - system: default
  - sweep: null
  - launcher: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

mixtures: ???  # holds NAME_sim_1.wav, NAME_sim_2.wav, ... and NAME_mix.wav
separator:  # Add any other option with a plus: +separator.representation=erb
  name: fasst
device: auto
run_dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}

hydra:
  output_subdir: null
  run:
    dir: ${run_dir}
  sweep:
    dir: ${run_dir}
    subdir: ${name}${variant:${hydra.overrides.task}}
  callbacks:
    started:
      _target_: arraysed.training.sweep.Started
  help:
    app_name: arraysed compare
