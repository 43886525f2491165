#!/usr/bin/env bash
# Serves $MODEL with room for $CONC requests. The port opens only once the model is loaded.
set -euo pipefail

block=32
cd "$TREE_FETCH_MODEL" # the model's folder has its name, which requests must repeat
exec transformers serve "$MODEL" --host 127.0.0.1 --port "$PORT" --device cpu --dtype float32 \
  --max-model-len "$MAX_MODEL_LEN" --continuous-batching --cb-max-batch-tokens 256 \
  --cb-block-size "$block" --cb-num-blocks "$((2 * CONC * (MAX_MODEL_LEN / block + 1)))"
