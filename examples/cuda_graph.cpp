// Deferred mode in a CUDA graph. With no GPU the same step runs without a graph.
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
  const torch::Device device = atguard::best_device();
  const auto table = torch::arange(10.0, device).unsqueeze(1);
  const auto ids = torch::tensor({0, 0}, device);
  torch::Tensor total;

  const atguard::Guard guard{{.mode = atguard::Mode::Deferred}};
  std::function<void()> step = [&] { total = torch::embedding(table, ids).sum(); };
  if (device.is_cuda()) step = as_graph(step);
  for (const int id : {4, 10, 9}) {
    ids.fill_(id);
    step();
    try {
      atguard::check();
      std::cout << "total " << total.item<float>() << '\n';
    } catch (const atguard::IndexError& error) {
      std::cout << "refused id " << error.value() << '\n';
    }
  }
}
