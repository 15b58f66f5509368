// A server loop that refuses one bad request and serves the next, with a single checked op.
#include <atguard/atguard.h>
#include <torch/torch.h>

#include <iostream>

std::string serve(const torch::Tensor& table, const std::vector<int64_t>& items) {
  try {
    const auto rows = atguard::embedding(table, torch::tensor(items).to(table.device()));
    return c10::str("200 score ", rows.sum().item<float>());
  } catch (const atguard::IndexError& error) {
    return c10::str("400 no item ", error.value(), "; the last is ", error.legal().second);
  }
}

int main() {
  const torch::InferenceMode inference;
  const auto table = torch::ones({1000, 16}, atguard::best_device());
  const std::vector<std::vector<int64_t>> requests{{3, 17}, {5, 1000}, {999}};
  for (const auto& items : requests) std::cout << serve(table, items) << '\n';
}
