#include "bench/steps.h"

#include <malloc.h>
#include <torch/optim.h>

#include "bench/race.h"
#include "examples/models/transformer.h"
#include "examples/models/unet.h"

namespace atguard::bench {
namespace {

using at::Tensor;

template <class Model, class Loss>
std::function<void()> step_of(Model model, c10::Device device, const Loss& loss) {
  // Whether glibc hands a step's memory back to the system each time is an accident of the heap's
  // layout, and can double the step's time.
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  model->to(device);
  // With no learning, every step does the same arithmetic.
  auto optimizer = std::make_shared<torch::optim::Adam>(model->parameters(), 0.0);
  return [=]() mutable {
    optimizer->zero_grad();
    loss(model).backward();
    optimizer->step();
  };
}

Tensor labels(int64_t classes, at::IntArrayRef shape, c10::Device device) {
  return at::randint(classes, shape, at::device(device).dtype(at::kLong));
}

struct TransformerSize {
  int64_t vocabulary, batch, length, width;
  at::ScalarType dtype;
};

std::function<void()> transformer_step_of(c10::Device device, const TransformerSize& size) {
  const Tensor ids = labels(size.vocabulary, {size.batch, size.length}, device);
  Transformer transformer{size.vocabulary, size.length, size.width};
  transformer->to(size.dtype);
  return step_of(transformer, device, [=](Transformer& model) {
    return at::cross_entropy_loss(model(ids), ids.flatten());
  });
}

std::function<void()> graph_network_step_of(c10::Device device, int64_t nodes, int64_t width) {
  const Tensor edges = labels(nodes, {2, 10 * nodes}, device);
  const Tensor features = at::randn({nodes, width}, device);
  const Tensor classes = labels(width, {nodes}, device);
  return step_of(torch::nn::Linear{width, width}, device, [=](torch::nn::Linear& layer) {
    Tensor x = features;
    for (int hop = 0; hop < 2; ++hop)
      x = x.index_add(0, edges[1], layer(x).tanh().index_select(0, edges[0]));
    return at::cross_entropy_loss(x, classes);
  });
}

}  // namespace

std::function<void()> transformer_step(c10::Device device) {
  return transformer_step_of(device, {1000, 8, 32, 64, at::kFloat});
}

std::function<void()> large_transformer_step(c10::Device device) {
  return transformer_step_of(
      device, {scaled(32'000), scaled(32), scaled(1024), scaled(1024), at::kBFloat16});
}

std::function<void()> graph_network_step(c10::Device device) {
  return graph_network_step_of(device, 2000, 32);
}

std::function<void()> large_graph_network_step(c10::Device device) {
  return graph_network_step_of(device, scaled(200'000), scaled(128));
}

std::function<void()> perceptron_step(c10::Device device) {
  namespace nn = torch::nn;
  const Tensor input = at::randn({64, 256}, device);
  return step_of(nn::Sequential{nn::Linear{256, 256}, nn::ReLU{}, nn::Linear{256, 10}}, device,
                 [input, classes = labels(10, {64}, device)](nn::Sequential& model) {
                   return at::cross_entropy_loss(model->forward(input), classes);
                 });
}

std::function<void()> unet_step(c10::Device device) {
  const Tensor images = at::randn({2, 1, 16, 16, 16}, device);
  const Tensor masks = labels(2, {2, 16, 16, 16}, device);
  return step_of(UNet{}, device,
                 [=](UNet& model) { return at::cross_entropy_loss(model(images), masks); });
}

}  // namespace atguard::bench
