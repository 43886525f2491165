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
  upload_coverage: bash /mnt/lustre/share/platform/dep/sonar/coverage_DIPU_camb.sh "$COVERAGE_XML" "$RUN_ID"

ascend-runner: &ascend  # the CI runner tps-ascend-ci-910b, which has the NPUs itself
  root: /mnt/cache/share/deeplinkci/github/rigrun
  accelerator: npu
  hardware: ascend910b
  env:
    <<: *dipu-site
    SITE_ENV: /mnt/cache/share/platform/cienv/pt2.0_ci
    LLAMA_MODELS: /mnt/cache/share/deeplinkci/dicp_env/llama_models
  setup: export DICP_USER_BASE=$HOME/.local.dicp
  toolchain: |
    cat /mnt/cache/share/platform/cienv/pt2.0_ci
    realpath /usr/local/Ascend/ascend-toolkit/latest
    echo ~/.local.dicp/lib/*/site-packages/torch*
  upload_coverage: bash /mnt/cache/share/platform/dep/sonar/coverage_DIPU.sh "$COVERAGE_XML"
ascend: {<<: *ascend, host: ASCEND-910B}  # from another machine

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
  upload_coverage: bash /mnt/cache/share/platform/dep/sonar/coverage_DIPU_nv.sh "$COVERAGE_XML" "$RUN_ID"
  deploy: &deploy bash /mnt/cache/share/platform/dep/Deploy_DIPU_trigger.sh "$TAG"
sco-runner: {deploy: *deploy}  # the CI runner tps-sco-ci, which deploys tags itself

# The CI runner is itself the machine with the devices.
mi325:
  accelerator: rocm
  hardware: MI325
  env:
    DATA_PATH: /wekafs/primus-data

# The sweep's runners. InferenceX names no ssh hosts, so each `host` is a node's name, for the site to define as an ssh
# alias. docs/workflows/e2e-sweep.md says what else to confirm, and what `dedicated: true` would allow.
mi300x:
  <<: &amd-runner
    root: ~/rigrun
    accelerator: rocm
    jobs: 3  # InferenceX runs no more multi-node launchers at once on one cluster
    slurm: {partition: compute, cpus: 256}
    containers: &pyxis {engine: enroot, run_options: [--container-remap-root]}
  host: mi300x-amds_0
  root: /nvme_home/gharunner/gharunners/rigrun  # beside its model cache, as its nodes do not mount /home
  runners: [mi300x, mi300x-disagg, "cluster:mi300x-amds", mi300x-amds_*]
  hardware: mi300x
  containers:
    <<: *pyxis
    mounts: ["/nvme_home/gharunner/gharunners/hf-hub-cache:/mnt/hf_hub_cache"]
    images: /nvme_home/gharunner/gharunners/squash
mi325x:
  <<: *amd-runner
  host: mi325x-amd_0
  runners: [mi325x, mi325x-disagg, "cluster:mi325x-amds", mi325x-amd_*, mi325x-amds_*]
  hardware: mi325x
  containers:
    <<: *pyxis
    mounts: ["/nfsdata/sa/gharunner/gharunners/hf-hub-cache:/mnt/hf_hub_cache"]
    images: /nfsdata/sa/gharunner/gharunners/squash
mi325x-tw:
  host: mi325x-tw_0
  root: ~/rigrun
  accelerator: rocm
  runners: ["cluster:mi325x-tw", mi325x-tw_*]
  hardware: mi325x
  containers: {engine: docker, mounts: ["/home/gharunner/hf_hub_cache:/mnt/hf_hub_cache"]}
mi355x:
  <<: *amd-runner
  host: mi355x-amds_0
  runners: [mi355x, mi355x-disagg, "cluster:mi355x-amds", mi355x-amds_*]
  hardware: mi355x
  slurm: {partition: compute, cpus: 128, flags: [--exclusive]}
  containers:
    <<: *pyxis
    mounts: ["/var/lib/hf-hub-cache:/mnt/hf_hub_cache"]
    images: /var/lib/squash
h100:
  <<: &nvidia-runner
    root: ~/rigrun
    accelerator: cuda
    jobs: 3
    slurm: {partition: batch_1, account: benchmark, flags: [--exclusive]}
    containers: *pyxis
  host: h100-dgxc-slurm_0
  runners: [h100, h100-multinode, "cluster:h100-dgxc", h100-dgxc-slurm_*]
  hardware: h100
  slurm: {partition: hpc-gpu-1, account: customer, flags: [--exclusive, --exclude=hpc-gpu-1-7]}
  containers:
    <<: *pyxis
    mounts: ["/mnt/nfs/sa-shared/gharunners/hf-hub-cache:/mnt/hf_hub_cache"]
    images: /mnt/nfs/lustre/containers
h200:
  <<: *nvidia-runner
  host: h200-dgxc-slurm_0
  runners: [h200, h200-multinode, h200-dgxc, "cluster:h200-dgxc", h200-dgxc-slurm_*]
  hardware: h200
  slurm: {partition: main, account: sa-shared, flags: [--exclusive]}
  containers:
    <<: *pyxis
    mounts: ["/models/gharunners/hf-hub-cache:/mnt/hf_hub_cache"]
    images: /data/containers
  env: {ENROOT_CACHE_PATH: /home/sa-shared/.cache/enroot}  # its nodes' own cache is not writable
b200:
  <<: *nvidia-runner
  host: b200-dgxc-slurm_0
  # b200-dgxc_1 and _2 are Docker nodes at the pin. Later, names with two digits are this cluster's.
  runners: [b200, b200-multinode, b200-dsv4, "cluster:b200-dgxc", b200-dgxc-slurm_*, "b200-dgxc_??"]
  hardware: b200
  slurm: {partition: gpu, account: benchmark, flags: [--exclusive]}
  containers:
    <<: *pyxis
    mounts: ["/scratch/fsw/gharunners/hf-hub-cache:/mnt/hf_hub_cache"]
    images: /home/sa-shared/containers
b200-nb:
  <<: *nvidia-runner
  host: b200-nb_0
  runners: [b200-trt, b200-nb_*]
  hardware: b200
  slurm: {partition: main, flags: [--exclusive]}
  containers: {<<: *pyxis, mounts: ["/mnt/data/gharunners/hf-hub-cache:/mnt/hf_hub_cache"]}
  env: {UCX_NET_DEVICES: eth0}
b200-nscale:
  <<: *nvidia-runner
  host: b200-nscale-slurm_0
  runners: [b200-nscale, b200-new, "cluster:b200-nscale", b200-nscale-slurm_*]
  hardware: b200
b300: {<<: *nvidia-runner, host: b300-nv_0, runners: [b300, b300-p1, "cluster:b300-nv", b300-nv_*], hardware: b300}
gb200:
  <<: *nvidia-runner
  host: gb200-nv_0
  runners: [gb200, "cluster:gb200-nv", gb200-nv_*]
  hardware: gb200
  slurm: &batch {partition: batch, account: benchmark, flags: [--exclusive]}
gb300:
  <<: *nvidia-runner
  host: gb300-nv_0
  runners: [gb300, gb300-nv, "cluster:gb300-nv", gb300-nv_*]
  hardware: gb300
  slurm: *batch
rtx6000pro:
  host: rtx6000pro-lat_00
  root: ~/rigrun
  accelerator: cuda
  runners: [rtx6000pro, rtx6000pro-lat, "cluster:rtx6000pro-lat", rtx6000pro-lat_*]
  hardware: rtx6000pro
  containers: {engine: docker, mounts: ["/var/lib/inferencex/hf-hub-cache:/mnt/hf_hub_cache"]}
  env: {NCCL_IB_DISABLE: 1}  # NCCL crashes on this node's RDMA devices
