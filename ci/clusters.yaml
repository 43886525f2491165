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
  upload_coverage: bash /mnt/cache/share/platform/dep/sonar/coverage_DIPU.sh "$COVERAGE_XML"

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
  deploy: bash /mnt/cache/share/platform/dep/Deploy_DIPU_trigger.sh "$TAG"

# The CI runner is itself the machine with the devices.
mi325:
  accelerator: rocm
  hardware: MI325
  env:
    DATA_PATH: /wekafs/primus-data
    LLAMA_FP8_WEIGHTS: /amdshark-dev/8b/fp8/attnf8/native_fp8_e4m3fnuz_llama3_8b.irpa
    LLAMA_TOKENIZER: /amdshark-dev/8b/instruct/tokenizer.json
    LLAMA_TOKENIZER_CONFIG: /amdshark-dev/8b/instruct/tokenizer_config.json
    PERPLEXITY_F16_WEIGHTS: /amdshark-dev/ossci-models/llama_3_1/instruct_8b_fp16.irpa
    PERPLEXITY_F8_WEIGHTS: /amdshark-dev/ossci-models/llama_3_1/instruct_8b_fp8_e4m3fnuz.irpa
    PERPLEXITY_TOKENIZER_CONFIG: /amdshark-dev/ossci-models/llama_3_1/tokenizer/tokenizer_config.json
