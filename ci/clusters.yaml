# The site: where suites run. docs/clusters.md describes each key.
camb:
  host: CAMB
  root: /mnt/lustre/share/parrotsci/github/cibuild/rigrun
  accelerator: mlu
  hardware: mlu370
  slurm: {partition: camb_mlu370_m8, gres: mlu}
  env:
    <<: &dipu-site
      MMLAB_PACK: /home/autolink/rsync/sourcecode/mmlab_pack  # these two are on the launching machine
      MMLAB_PACK_UPDATE: /home/autolink/rsync/sourcecode/update_code.sh
      MODEL_BASELINES: /mnt/cache/share/parrotsci/github/model_baseline_data
    HUGGINGFACE_DATA: /mnt/lustre/share_data/PAT/datasets/huggingface
  toolchain: stat -Lc '%n %Y' /mnt/lustre/share/platform/dep/DIOPI_pytorch/pytorch*

ascend:
  host: ASCEND-910B
  root: /mnt/cache/share/deeplinkci/github/rigrun
  accelerator: npu
  hardware: ascend910b
  env:
    <<: *dipu-site
    SITE_ENV: /mnt/cache/share/platform/cienv/pt2.0_ci
    LLAMA_MODELS: /mnt/cache/share/deeplinkci/dicp_env/llama_models
  setup: export DICP_USER_BASE=$HOME/.local.dicp
  toolchain: cat /mnt/cache/share/platform/cienv/pt2.0_ci; realpath /usr/local/Ascend/ascend-toolkit/latest

cuda:
  host: SH1424
  root: /mnt/cache/share/deeplinkci/github/rigrun
  accelerator: cuda
  slurm: {partition: pat_dev, cpus: 5, memory: 16G}
  env:
    <<: *dipu-site
    SITE_ENV: /mnt/cache/share/deeplinkci/github/dipu_env
    CLANGD_TIDY: /mnt/cache/share/platform/dep/clangd-tidy
    HUGGINGFACE_DATA: /mnt/lustre/share_data/PAT/datasets/huggingface
  toolchain: cat /mnt/cache/share/deeplinkci/github/dipu_env

# The CI runner is itself the machine with the devices.
mi325:
  accelerator: rocm
  hardware: MI325
  env: {DATA_PATH: /wekafs/primus-data}
