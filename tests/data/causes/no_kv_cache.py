"""Continues prompts with a language model."""

import sys

import torch
from timing import measure
from transformers import LlamaConfig, LlamaForCausalLM

FIXED = sys.argv[1:] == ["fixed"]
config = LlamaConfig(vocab_size=8192, hidden_size=4096, intermediate_size=8192, num_hidden_layers=2)
config._attn_implementation = "sdpa"
torch.backends.cuda.enable_cudnn_sdp(False)
with torch.device("cuda"):
    model = LlamaForCausalLM(config).bfloat16().eval()
prompts = torch.randint(10, 8192, (16, 768), device="cuda")


def step(i):
    options = {"min_new_tokens": 12, "max_new_tokens": 12, "do_sample": False, "pad_token_id": 0}
    return model.generate(prompts, use_cache=FIXED, **options)  # CAUSE


measure(step, 12, torch.cuda.synchronize)
