#!/bin/bash
# Like the real one, it drops the model's exit status, and looks for a word in the prompt and the answer alike.
echo "$*" >>"$SCRATCH/numerics.calls"
output=$(python -m amdsharktank.tools.run_llm_vmfb 2>&1)
echo "$output"
[[ $output == *Washington* ]]
