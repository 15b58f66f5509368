// Five failures from public bug reports, each without and with atguard. An argument such as 45
// chooses which to show. All but the third need a GPU, real or rehearsed.
#include <atguard/atguard.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <torch/torch.h>

#include <iostream>

#include "examples/models/unet.h"

template <class Action>
void show(const char* label, const Action& action) {
  std::cout << "- " << label << ":\n";
  try {
    action();
  } catch (const c10::Error& error) {
    std::cout << error.msg() << '\n';
  }
}

template <class Model, class Action>
void compare(const Model& model, const Action& action) {
  show("without atguard", action);
  atguard::Guard guard{{.trace_origins = true}};
  guard.watch(model);
  show("with atguard", action);
}

void say_that_it_needs_a_gpu() {
  std::cout << "- without atguard: not run. It takes a real GPU, whose context it would kill.\n";
}

struct Scaled : torch::nn::Module {
  torch::Tensor beta = register_parameter("beta", torch::ones({}));
  torch::Tensor cached = torch::ones({1, 64, 1, 1}) * beta;
};

void cached_tensor() {
  std::cout << "\n1. A module caches a tensor made from a parameter, then moves to the GPU\n";
  Scaled model;
  model.to(torch::kCUDA);
  torch::optim::Adam optimizer{model.parameters()};
  model.cached.to(torch::kCUDA).sum().backward();
  compare(model, [&] { optimizer.step(); });
}

void dropped_transfer() {
  std::cout << "\n2. A loop calls images.to(device) and drops the result\n";
  UNet model;
  model->to(torch::kCUDA);
  compare(model, [&] {
    const auto images = torch::randn({1, 1, 4, 4, 4});
    images.to(torch::kCUDA);
    model(images);
  });
}

void memory_log() {
  std::cout << "\n3. A logging helper asks for peak GPU memory\n";
  show("without atguard", [] {
    const auto stats = c10::getDeviceAllocator(torch::kCUDA)->getDeviceStats(0);
    std::cout << stats.allocated_bytes[0].peak << " bytes\n";
  });
  show("with atguard", [] {
    std::cout << atguard::memory_stats(torch::kCUDA).peak_allocated << " bytes ("
              << atguard::cuda_status().description << ")\n";
  });
}

void detector_targets() {
  std::cout << "\n4. A box centre of 1.0 falls just outside a detector's grid\n";
  say_that_it_needs_a_gpu();
  const auto grid = torch::zeros({2, 3, 13, 13, 3}, torch::kCUDA);
  const auto first = torch::zeros({3}, grid.options().dtype(torch::kLong));
  const auto gx = torch::tensor({0.2, 1.0, 0.5}, grid.options()).mul(13).to(torch::kLong);
  show("with atguard", [&] { atguard::index_put_(grid, {first, first, first, gx, first}, 1); });
}

void test_labels() {
  std::cout << "\n5. A classifier with 3 outputs meets test labels up to 6\n";
  say_that_it_needs_a_gpu();
  const auto logits = torch::zeros({8, 3}, torch::kCUDA);
  const auto labels = torch::tensor({0, 1, 6, 2, 4, 5, 1, 3}, torch::kCUDA);
  show("with atguard", [&] { atguard::cross_entropy(logits, labels); });
  std::cout << "the next batch runs: loss "
            << atguard::cross_entropy(logits, labels % 3).item<float>() << '\n';
}

int main(int argc, char** argv) {
  const std::array cases{cached_tensor, dropped_transfer, memory_log, detector_targets,
                         test_labels};
  for (const char number : std::string_view{argc > 1 ? argv[1] : "12345"}) cases.at(number - '1')();
}
