# @package _global_
# For data=demo with separator=iva. The other separators need no shortening.
separator:
  n_iter: 8
