// A program that knows nothing of atguard: one bad lookup and one good one, on the best device.
#include <ATen/Context.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/tensor.h>

#include <iostream>

int main() {
  const at::Tensor table = at::arange(10, 13, at::hasCUDA() ? at::kCUDA : at::kCPU);
  for (const int64_t position : {3, 2}) {
    try {
      const at::Tensor read = table.gather(0, at::tensor(position).to(table.device()));
      std::cout << "read " << read.item<int64_t>() << " on " << read.device() << '\n';
    } catch (const c10::Error& error) {
      std::cout << "caught " << error.msg() << '\n';
    }
    std::cout.flush();
  }
}
