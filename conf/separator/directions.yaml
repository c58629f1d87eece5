# @package _global_
# The direction-guided mixture model, with the front end that suits it.
separator:
  name: directions
  sample_rate: ${front_end.sample_rate}
  n_sources: 5  # four directions and the background
  n_iter: 2
front_end:
  separator_n_fft: 2048
  mixture_share: 0.005
