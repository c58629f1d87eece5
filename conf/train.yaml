# One job: train a detector in one regime, score it, and export it. Later entries override earlier ones.
defaults:
  - _self_
  - crnn: paper
  - separator: iva
  - trainer: default
  - wandb: default
  - data: demo
  - optional budget: ${data}_${separator}
  - regime: iva_4ch
  - sweep: null
  - launcher: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0
init_from: null  # a model or checkpoint to fine-tune; it brings its own network and STFT
run_dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}  # of the job, or of the sweep that holds the jobs
cache_dir: ${oc.env:ARRAYSED_CACHE,outputs/cache}

front_end:
  sample_rate: 24000
  n_fft: 1024
  hop: 512
  n_mels: 64

loader:
  segment_seconds: 7.5
  batch_size: 16
  updates_per_epoch: 500  # the same in every regime, however many channel subsets it has
  num_workers: null  # processes that read batches ahead; by default up to 4 on CUDA, and otherwise none

optimizer:  # AdamW, with a linear warm-up and a cosine decay
  lr: 0.002
  weight_decay: 0.01
  warmup_share: 0.05
  max_gradient_norm: 5

# For the iva_dnn_* regimes. The prior is trained when the cache lacks it, and shared across seeds.
neural_prior:
  hidden: 64
  training:
    seed: 0
    max_steps: 2000
    updates_per_epoch: 200
    batch_size: 4
    remix_seconds: 3
    val_remixes: 128
    optimizer:
      lr: 0.005
      weight_decay: 0.01
      warmup_share: 0.05
      max_gradient_norm: 5

hydra:
  output_subdir: null  # A job writes its own resolved config.yaml.
  run:
    dir: ${run_dir}
  sweep:
    dir: ${run_dir}
    subdir: ${regime.name}_seed${seed}${variant:${hydra.overrides.task}}  # the same in a sweep that has grown
  callbacks:
    started:
      _target_: arraysed.training.sweep.Started
  help:
    app_name: arraysed train
