// A training loop that skips the batches with a bad label.
#include <atguard/atguard.h>
#include <torch/torch.h>

#include <iostream>

int main() {
  const torch::Device device = atguard::best_device();
  torch::nn::Linear model{4, 3};
  model->to(device);
  torch::optim::SGD optimizer{model->parameters(), 0.1};
  const auto features = torch::randn({5, 8, 4}, device);
  const auto labels = features.slice(2, 0, 3).argmax(2);
  labels[2][5] = 3;

  int trained = 0;
  atguard::Guard guard;
  guard.watch(model);
  for (int batch = 0; batch < 5; ++batch) {
    try {
      optimizer.zero_grad();
      torch::nn::functional::cross_entropy(model(features[batch]), labels[batch]).backward();
      optimizer.step();
      ++trained;
    } catch (const atguard::IndexError& error) {
      std::cout << "sample " << error.position()[0] << " has label " << error.value() << '\n';
    }
  }
  std::cout << "trained on " << trained << " of 5 batches\n";
}
