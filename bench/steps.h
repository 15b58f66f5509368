// Whole training steps. They know nothing of atguard.
#pragma once

#include <c10/core/Device.h>

#include <functional>

namespace atguard::bench {

std::function<void()> transformer_step(c10::Device device);
std::function<void()> graph_network_step(c10::Device device);
std::function<void()> perceptron_step(c10::Device device);
std::function<void()> unet_step(c10::Device device);

/// These keep a GPU busier than its host, so a wait that drains the queue shows.
std::function<void()> large_transformer_step(c10::Device device);
std::function<void()> large_graph_network_step(c10::Device device);

}  // namespace atguard::bench
