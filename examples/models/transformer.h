// One block of causal self-attention between an embedding and a classifier over tokens.
#pragma once

#include <torch/nn.h>

struct TransformerImpl : torch::nn::Module {
  TransformerImpl(int64_t vocabulary, int64_t length, int64_t width)
      : tokens(register_module("tokens", torch::nn::Embedding(vocabulary, width))),
        positions(register_module("positions", torch::nn::Embedding(length, width))),
        norm(register_module("norm", torch::nn::LayerNorm(std::vector{width}))),
        attend(register_module("attend", torch::nn::Linear(width, 3 * width))),
        mix(register_module("mix", torch::nn::Linear(width, width))),
        head(register_module("head", torch::nn::Linear(width, vocabulary))) {}

  /// From ids [batch, length] to logits [batch * length, vocabulary].
  torch::Tensor forward(const torch::Tensor& ids) {
    auto x = tokens(ids) + positions(torch::arange(ids.size(1), ids.options()));
    const auto qkv = attend(norm(x)).chunk(3, -1);
    x = x + torch::scaled_dot_product_attention(qkv[0], qkv[1], qkv[2], {}, 0, /*is_causal=*/true);
    return head(x + torch::gelu(mix(x))).flatten(0, 1);
  }

  torch::nn::Embedding tokens, positions;
  torch::nn::LayerNorm norm;
  torch::nn::Linear attend, mix, head;
};
TORCH_MODULE(Transformer);
