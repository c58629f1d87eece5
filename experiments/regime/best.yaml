# @package _global_
# Our recipe. docs/results.md shows what each part is worth.
defaults:
  - override /separator: directions

regime:
  name: best
  train_channels: [1, 2, 3, 4]
  train_subsets: 1  # of each size, from each segment, so that the sizes get equal turns
augment:  # drawn for each source
  gain_db: 5
  eq_db: 6
  eq_knots: 10
  shift_bands: 3
crnn:
  learns_band_scales: false
  start_score: 0.05
optimizer:
  lr: 0.005
