// Data-parallel training in which one rank meets a bad label, and both skip that batch.
#include <atguard/atguard.h>
#include <atguard/distributed.h>
#include <torch/torch.h>

#include <iostream>

#include "examples/ranks.h"

torch::Tensor mean_over(c10d::Backend& group, const torch::Tensor& tensor) {
  std::vector<torch::Tensor> sum{tensor.detach().clone()};
  group.allreduce(sum)->wait();
  return sum[0] / group.getSize();
}

bool train(const c10::intrusive_ptr<c10d::Backend>& group) {
  torch::manual_seed(0);
  torch::nn::Linear model{torch::nn::LinearOptions{4, 3}.bias(false)};
  torch::optim::SGD optimizer{model->parameters(), 0.1};
  torch::manual_seed(group->getRank() + 1);
  const auto features = torch::randn({5, 8, 4});
  const auto labels = features.slice(2, 0, 3).argmax(2);
  if (group->getRank() == 1) labels[2][5] = 3;

  const atguard::Guard guard{{.mode = atguard::Mode::Deferred}};
  for (int batch = 0; batch < 5; ++batch) {
    optimizer.zero_grad();
    torch::nn::functional::cross_entropy(model(features[batch]), labels[batch]).backward();
    model->weight.mutable_grad() = mean_over(*group, model->weight.grad());
    try {
      atguard::check(group);
      optimizer.step();
    } catch (const atguard::IndexError& error) {
      std::cout << c10::str("skipping batch ", batch, " for rank ", error.rank().value_or(-1),
                            '\n');
    }
  }
  return mean_over(*group, model->weight).equal(model->weight);
}

int main() {
  const bool agree = on_two_ranks(train);
  std::cout << (agree ? "the weights agree\n" : "the weights differ\n");
}
