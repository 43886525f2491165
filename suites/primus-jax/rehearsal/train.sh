#!/usr/bin/env bash
# Usage: train.sh MODEL [key=value ...]. Runs MaxText's own trainer on one of its models, cut down to two narrow layers.
set -euo pipefail

experts=(base_moe_mlp_dim=128 num_experts=4 num_experts_per_tok=2 sparse_matmul=False megablox=False)
latent_attention=(kv_lora_rank=32 qk_nope_head_dim=16 qk_rope_head_dim=16 v_head_dim=16)
case $1 in
  llama2-tiny) model=(model_name=llama2-7b base_num_kv_heads=4) ;;
  llama3-tiny) model=(model_name=llama3-8b base_num_kv_heads=2) ;;
  mixtral-tiny) model=(model_name=mixtral-8x7b base_num_kv_heads=2 "${experts[@]}") ;;
  deepseek_v2-tiny) model=(model_name=deepseek2-16b base_num_kv_heads=4 "${experts[@]}" "${latent_attention[@]}") ;;
  *) echo "train.sh has no model '$1'" >&2 && exit 2 ;;
esac
tiny=(
  override_model_config=True base_num_decoder_layers=2 base_emb_dim=64 base_mlp_dim=128 base_num_query_heads=4
  head_dim=16 vocab_size=512 max_target_length=64 per_device_batch_size=2 learning_rate=3e-3
)
on_this_cpu=(
  hardware=cpu skip_jax_distributed_system=True attention=dot_product dataset_type=synthetic
  run_name=rehearsal "base_output_directory=$PWD" jax_cache_dir= log_config=False
  enable_checkpointing=False enable_tensorboard=False
)
no_cloud=(
  enable_goodput_recording=False monitor_goodput=False monitor_step_time_deviation=False
  enable_gcp_goodput_metrics=False enable_gcp_step_deviation_metrics=False
)
package=$(python -c 'from importlib.util import find_spec; print(find_spec("maxtext").submodule_search_locations[0])')
exec python -m maxtext.trainers.pre_train.train "$package/configs/base.yml" \
  "${model[@]}" "${tiny[@]}" "${on_this_cpu[@]}" "${no_cloud[@]}" "${@:2}"
