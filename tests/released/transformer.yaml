format: 1
name: tiny_llama
description: One block
dtype: bf16
batch: 2
prompt_tokens: 4
new_tokens: 2
transformer:
  model_type: llama
  num_hidden_layers: 1
  hidden_size: 32
  intermediate_size: 64
  num_attention_heads: 2
  num_key_value_heads: 1
  vocab_size: 64
