# The site: where suites run. docs/clusters.md describes each key.
camb:
  host: CAMB
  root: /mnt/lustre/share/parrotsci/github/cibuild/rigrun
  accelerator: mlu
  hardware: mlu370
  slurm: {partition: camb_mlu370_m8, gres: mlu}

ascend:
  host: ASCEND-910B
  root: /mnt/cache/share/deeplinkci/github/rigrun
  accelerator: npu
  hardware: ascend910b

cuda:
  host: SH1424
  root: /mnt/cache/share/deeplinkci/github/rigrun
  accelerator: cuda
  slurm: {partition: pat_dev, cpus: 5, memory: 16G}

# The CI runner is itself the machine with the devices.
mi325:
  accelerator: rocm
  hardware: MI325
  env: {DATA_PATH: /wekafs/primus-data}
