#!/bin/bash
# Like the real one, it exports whatever the weights hold: the types of their matrices and of the cache.
set -e
echo "$*" >>"$SCRATCH/compile.calls"
python -c 'import built_runtime, iree_base_compiler'
read -r matrices cache <"$2"
mkdir -p output_artifacts
cd output_artifacts
cat >output.mlir <<END
util.global private @w = #flow.parameter.named<"model"::"blk.0.attn_q.weight:qs"> : tensor<512x512x$matrices>
%1 = iree_linalg_ext.attention {indexing_maps = []}
END
sed "s/float8_e4m3fnuz/$cache/" "$SAMPLES/cpu/config_attn.json" >config_attn.json
iree-compile "$PWD/output.mlir" --iree-hip-target=gfx942 --iree-hip-specialize-dispatches -o output.vmfb
cat "$SAMPLES/cpu/export_and_compilation_pass.log"
