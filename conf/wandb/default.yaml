mode: ${oc.env:WANDB_MODE,auto}  # auto is online with a login, else offline; or disabled
project: ${oc.env:WANDB_PROJECT,arraysed}
entity: null
group: ${oc.env:WANDB_RUN_GROUP,null}  # by default, the name of run_dir
timeout: 60  # seconds to wait for the server, at a run's start and at its end
audio: true  # whether a sweep's summary gets separated examples, which are 7.5 s of your test audio
