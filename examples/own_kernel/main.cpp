// A CUDA kernel of your own, behind atguard's checks.
#include <atguard/atguard.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/torch.h>

#include <iostream>

#include "histogram.h"

void add_to_histogram(const torch::Tensor& counts, const torch::Tensor& bins) {
  ATGUARD_CHECK_SAME_DEVICE(counts, bins);
  atguard::check_indices(bins, counts.numel());
  if (bins.is_cpu()) {
    counts.add_(bins.bincount({}, counts.numel()));
    return;
  }
  launch_histogram(bins.contiguous().data_ptr<int64_t>(), bins.numel(), counts.data_ptr<int>(),
                   c10::cuda::getCurrentCUDAStream());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

int main() {
  const torch::Device device = atguard::best_device();
  const auto counts = torch::zeros({4}, torch::dtype(torch::kInt).device(device));
  for (const int last : {3, 4, 1}) {
    try {
      add_to_histogram(counts, torch::tensor({1, last}, device));
    } catch (const atguard::IndexError& error) {
      std::cout << error.msg() << '\n';
    } catch (const c10::Error& error) {
      // The launch failed, as it does on the rehearsal device.
      std::cerr << error.msg() << '\n';
      return 1;
    }
  }
  std::cout << "bin 1 holds " << counts[1].item<int>() << " on " << device << '\n';
}
