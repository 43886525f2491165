# The job `serving`. suite.py adds it, and makes the offline jobs from it.
from: compile
needs: [inputs, iree]
devices: 1
timeout: 30m
ports: [PORT]
tools: [curl]
service:
  run: |
    source "$SUITE_DIR/use_iree.sh"
    cd output_artifacts
    python -m shortfin_apps.llm.server --host 127.0.0.1 --port "$PORT" --device=hip --device_ids 0 \
      --vmfb=output.vmfb --model_config=config_attn.json --parameters="$LLAMA_FP8_WEIGHTS" \
      --tokenizer_json="$LLAMA_TOKENIZER" --tokenizer_config_json="$LLAMA_TOKENIZER_CONFIG"
  ready: curl --noproxy '*' --fail --max-time 5 "http://127.0.0.1:$PORT/health"
env:
  REQUEST: >-
    {"text": "<|begin_of_text|>Name the capital of the United States.<|eot_id|>",
    "sampling_params": {"max_completion_tokens": 50}}
run: |
  curl --noproxy '*' --fail --silent --show-error --max-time 300 "http://127.0.0.1:$PORT/generate" \
    --header 'Content-Type: application/json' --data "$REQUEST" | tee "$JOB_DIR/online_serving.json"
reader:
  name: ../common/amd-shark/readers/serving.py
  answer: '(assistant\n+)?The capital of the United States is Washington, D\.C\.( \(short for District of Columbia\)\.)?|Washington D\.C\.'
