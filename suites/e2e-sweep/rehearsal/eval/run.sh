#!/usr/bin/env bash
# Scores the server on $PORT with lm-eval, at concurrency $CONC.
set -euo pipefail

export HF_HOME=$PWD/huggingface
cd "$SUITE_DIR/eval" # the task's data path counts from here
python -m lm_eval run --model local-chat-completions --apply_chat_template --tasks capitals.yaml \
  --model_args "model=$MODEL,base_url=http://127.0.0.1:$PORT/v1/chat/completions,num_concurrent=$CONC,max_retries=1,tokenized_requests=False" \
  --output_path "$JOB_DIR/eval" --log_samples
python score.py
