# Every GPU of the machine; or set trainer.devices. They share out each batch of loader.batch_size.
defaults:
  - default

devices: auto
strategy: ddp
