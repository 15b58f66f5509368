// Trains a U-Net with its devices in the types. Dropping a to(), or passing the model a tensor
// that is still on the host, is caught by the compiler, on a laptop too.
#include <atguard/atguard.h>
#include <torch/torch.h>

#include <iostream>

#include "examples/models/unet.h"

using atguard::Accel, atguard::Cpu, atguard::TensorOn;

int main() {
  torch::manual_seed(1);
  const TensorOn<Cpu> images{torch::randn({2, 1, 8, 8, 8})};
  const TensorOn<Cpu> masks = (images > 0).reshape({2, 8, 8, 8}).to(torch::kLong);

  auto model = atguard::on<Accel>(UNet{});
  torch::optim::Adam optimizer{model->parameters(), 0.01};
  for (int step = 0; step <= 40; ++step) {
    optimizer.zero_grad();
    const auto loss = atguard::cross_entropy(model(images.to<Accel>()), masks.to<Accel>());
    loss.backward();
    optimizer.step();
    if (step % 20 == 0) std::cout << "step " << step << ": loss " << loss.item<float>() << '\n';
  }
}
