# @package _global_
# Scenes simulated from your own isolated clips. docs/data.md describes the simulator.
defaults:
  - override /crnn: cpu

data:
  _target_: arraysed.simulate.scenes.load
  cache_dir: ${cache_dir}
  events: ???  # a folder of clips for each class
  rirs: null  # folders of multichannel impulse responses; without them, rooms are simulated
  seed: 0
  sample_rate: ${front_end.sample_rate}
  recordings: {train: 300, val: 60, test: 100}
  duration: 30  # seconds
  images: false  # whether to keep each event's own signal beside its recording

  # Clips cut from one recording stay in one split. The first pattern found in a clip's path
  # (class/name, without the suffix) gives that recording as its first group.
  source_patterns:
    - '/\d+-(\d+)-[A-Z](?:-\d+)?$'  # ESC: fold-source-take
    - '/(\d+)-\d+-\d+-\d+$'  # UrbanSound8K: source-class-occurrence-slice
    - '(?i)^(.*[^/])[-_. ](?:take|part|slice|seg|segment|chunk)[-_ ]?\d+$'
  # Glob patterns for each split, as in reference.yaml. Without them: 60, 20 and 20% at random.
  clip_splits: null
  rir_splits: null
  microphones: null  # the channels of `rirs` to use, from 0; all by default

  # Simulated rooms, when there are no `rirs`.
  rooms: {train: 12, val: 4, test: 4}
  array:  # x, y, z in metres: a tetrahedron of radius 4.2 cm. Or foa, for first-order Ambisonics.
    - [0.02425, 0.02425, 0.02425]
    - [0.02425, -0.02425, -0.02425]
    - [-0.02425, 0.02425, -0.02425]
    - [-0.02425, -0.02425, 0.02425]
  rt60: [0.2, 0.5]  # seconds. Every range is drawn from uniformly.
  positions: 36  # on a loop round the array

  overlap: 0.5  # share of the recordings that have two tracks of events
  moving: 0.25  # share of the events that move
  positions_per_second: [1, 4]
  excerpt_seconds: [1.5, 5]
  gap_seconds: [0.3, 2]
  level_db: [-55, -20]  # of a recording's events, against full scale; wide, as recorders' gains are
  event_level_db: [-6, 6]  # of an event, against that level
  snr_db: [6, 30]  # that level against the noise

neural_prior:
  hidden: 32
