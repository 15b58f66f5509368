// A one-level U-Net for volumes.
#pragma once

#include <torch/nn.h>

struct UNetImpl : torch::nn::Module {
  explicit UNetImpl(int64_t classes = 2, int64_t width = 8)
      : conv1(register_module("conv1", block(1, width))),
        conv2(register_module("conv2", block(width, 2 * width))),
        norm(register_module("norm", torch::nn::BatchNorm3d(2 * width))),
        up(register_module("up",
                           torch::nn::ConvTranspose3d(
                               torch::nn::ConvTranspose3dOptions(2 * width, width, 2).stride(2)))),
        head(register_module("head", block(2 * width, classes))) {}

  torch::Tensor forward(const torch::Tensor& images) {
    const auto skip = conv1(images).relu();
    const auto deep = norm(conv2(torch::max_pool3d(skip, 2))).relu();
    return head(torch::cat({skip, up(deep)}, 1));
  }

  static torch::nn::Conv3d block(int64_t in, int64_t out) {
    return torch::nn::Conv3d{torch::nn::Conv3dOptions(in, out, 3).padding(1)};
  }

  torch::nn::Conv3d conv1, conv2;
  torch::nn::BatchNorm3d norm;
  torch::nn::ConvTranspose3d up;
  torch::nn::Conv3d head;
};
TORCH_MODULE(UNet);
