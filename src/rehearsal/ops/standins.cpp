#include "src/rehearsal/ops/standins.h"

#include <ATen/TensorOperators.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/_scaled_dot_product_attention_math.h>
#include <ATen/ops/grid_sampler_2d.h>
#include <ATen/ops/native_batch_norm.h>
#include <ATen/ops/zeros_like.h>

namespace atguard::rehearsal {
namespace {

using at::Tensor;
using MaybeTensor = std::optional<Tensor>;

Tensor biased(const Tensor& gates, const MaybeTensor& bias) {
  return bias && bias->defined() ? gates + *bias : gates;
}

// The last result of each cell is the workspace of a fused backward, which never runs here.
std::tuple<Tensor, Tensor, Tensor> lstm_cell(const Tensor& input, const Tensor& hidden,
                                             const Tensor& cell, const MaybeTensor& input_bias,
                                             const MaybeTensor& hidden_bias) {
  const auto gates = (biased(input, input_bias) + biased(hidden, hidden_bias)).chunk(4, 1);
  const Tensor next = gates[1].sigmoid() * cell + gates[0].sigmoid() * gates[2].tanh();
  return {gates[3].sigmoid() * next.tanh(), next, cell.new_empty({0})};
}

std::tuple<Tensor, Tensor> gru_cell(const Tensor& input, const Tensor& hidden, const Tensor& state,
                                    const MaybeTensor& input_bias, const MaybeTensor& hidden_bias) {
  const auto from_input = biased(input, input_bias).chunk(3, 1);
  const auto from_state = biased(hidden, hidden_bias).chunk(3, 1);
  const Tensor reset = (from_input[0] + from_state[0]).sigmoid();
  const Tensor keep = (from_input[1] + from_state[1]).sigmoid();
  const Tensor fresh = (from_input[2] + reset * from_state[2]).tanh();
  return {(state - fresh) * keep + fresh, state.new_empty({0})};
}

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 const MaybeTensor& mask, double dropout, bool causal, std::optional<double> scale,
                 bool grouped) {
  MaybeTensor bias = mask;
  if (mask && mask->defined() && mask->scalar_type() == at::kBool) {
    bias = at::zeros_like(*mask, query.scalar_type())
               .masked_fill(mask->logical_not(), -std::numeric_limits<double>::infinity());
  }
  return std::get<0>(at::_scaled_dot_product_attention_math(query, key, value, bias, dropout,
                                                            causal, std::nullopt, scale, grouped));
}

std::tuple<Tensor, Tensor, Tensor, Tensor> batch_norm(const Tensor& input, const Tensor& weight,
                                                      const MaybeTensor& bias,
                                                      const MaybeTensor& mean,
                                                      const MaybeTensor& variance, bool training,
                                                      double momentum, double epsilon) {
  return std::tuple_cat(
      at::native_batch_norm(input, weight, bias, mean, variance, training, momentum, epsilon),
      std::tuple{input.new_empty({0}, at::kByte)});
}

/// cuDNN's is bilinear, pads with zeros and aligns the corners.
Tensor grid_sampler(const Tensor& input, const Tensor& grid) {
  return at::grid_sampler_2d(input, grid, 0, 0, true);
}

void leave_weights_apart(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const torch::jit::Stack arguments = torch::jit::pop(*stack, op.schema().arguments().size());
  stack->emplace_back(arguments[0].toTensorList().get(0).new_empty({0}));
}

void answer_false(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  torch::jit::drop(*stack, op.schema().arguments().size());
  stack->emplace_back(false);
}

}  // namespace

void install_standins(torch::Library& backend, torch::Library& autograd) {
  for (torch::Library* library : {&backend, &autograd}) {
    library->impl("_thnn_fused_lstm_cell", lstm_cell);
    library->impl("_thnn_fused_gru_cell", gru_cell);
    library->impl("scaled_dot_product_attention", attention);
    // Where LibTorch was built with cuDNN, these are the ways to it that no twin covers.
    library->impl("cudnn_is_acceptable", [](const Tensor& /*input*/) { return false; });
    library->impl("cudnn_batch_norm", batch_norm);
    library->impl("cudnn_grid_sampler", grid_sampler);
    library->impl("_cudnn_rnn_flatten_weight",
                  torch::CppFunction::makeFromBoxedFunction<leave_weights_apart>());
  }
  for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
    if (name.name.starts_with("aten::_use_") && name.name.ends_with("_ctc_loss")) {
      backend.impl(c10::toString(name).c_str(),
                   torch::CppFunction::makeFromBoxedFunction<answer_false>());
    }
  }
}

}  // namespace atguard::rehearsal
