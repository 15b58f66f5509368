// Checks in a CUDA graph. With no GPU, preload libatguard_rehearsal.so.
#include <ATen/cuda/CUDAGraph.h>
#include <atguard/atguard.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/torch.h>

#include <iostream>

std::function<void()> as_graph(const std::function<void()>& step) {
  const c10::cuda::CUDAStreamGuard side{c10::cuda::getStreamFromPool()};
  auto graph = std::make_shared<at::cuda::CUDAGraph>();
  graph->capture_begin();
  step();
  graph->capture_end();
  return [graph] { graph->replay(); };
}

int main() {
  const auto table = torch::arange(10.0, torch::kCUDA).unsqueeze(1);
  const auto ids = torch::tensor({0, 0}, torch::kCUDA);
  torch::Tensor total;

  const atguard::Guard guard;
  const auto step = as_graph([&] { total = torch::embedding(table, ids).sum(); });
  for (const int id : {4, 10, 9}) {
    ids.fill_(id);
    step();
    try {
      const auto sum = total.item<float>();
      std::cout << "total " << sum << '\n';
    } catch (const atguard::IndexError& error) {
      std::cout << "refused id " << error.value() << '\n';
    }
  }
}
