#!/bin/bash
set -e
echo "$*" >>"$SCRATCH/compile.calls"
python -c 'import built_iree'
mkdir -p output_artifacts
touch output_artifacts/output.vmfb
cache=$(cat "$SCRATCH/compile.fault" 2>/dev/null || echo float8_e4m3fnuz)
sed "s/float8_e4m3fnuz/$cache/" "$SAMPLES/cpu/config_attn.json" >output_artifacts/config_attn.json
cat "$SAMPLES/cpu/export_and_compilation_pass.log"
