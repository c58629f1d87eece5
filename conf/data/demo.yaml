# @package _global_
# Synthesised events in simulated rooms, with a budget of minutes on a laptop.
defaults:
  - scenes
  - _self_

data:
  _target_: arraysed.simulate.demo.load
  events: null
  clips_per_class: 60
  recordings: {train: 80, val: 12, test: 16}
  duration: 15
  rooms: {train: 6, val: 2, test: 2}
  rt60: [0.2, 0.3]
  positions: 24

neural_prior:
  hidden: 16
  training:
    max_steps: 100
    updates_per_epoch: 50
    batch_size: 4
    remix_seconds: 2
    val_remixes: 32
trainer:
  max_steps: 400
loader:
  updates_per_epoch: 100
