#include "src/rules/check.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace atguard {
namespace {

int64_t infinity_bits(at::ScalarType dtype) {
  return at::isFloatingType(dtype) ? bits_of(std::numeric_limits<double>::infinity(), dtype) : 0;
}

/// Fills in the layout, with adjacent dimensions merged. False if too many remain.
bool describe_layout(const at::Tensor& values, kernels::Operand& operand) {
  const auto sizes = values.sizes();
  const auto strides = values.strides();
  int rank = 0;
  std::ranges::fill(operand.sizes, 1);
  std::ranges::fill(operand.strides, 1);
  operand.count = 1;
  for (size_t dim = sizes.size(); dim-- > 0;) {
    if (sizes[dim] == 1 || strides[dim] == 0) continue;
    operand.count *= sizes[dim];
    if (rank > 0 && strides[dim] == operand.sizes[rank - 1] * operand.strides[rank - 1]) {
      operand.sizes[rank - 1] *= sizes[dim];
      continue;
    }
    if (rank == kernels::Operand::kMaxDims) return false;
    operand.sizes[rank] = sizes[dim];
    operand.strides[rank++] = strides[dim];
  }
  operand.rank = std::max(rank, 1);
  operand.dense =
      (operand.rank == 1 && operand.strides[0] == 1) || values.is_non_overlapping_and_dense();
  operand.data = values.const_data_ptr();
  return true;
}

}  // namespace

int64_t bits_of(double number, at::ScalarType dtype) {
  switch (dtype) {
    case at::kDouble:
      return std::bit_cast<int64_t>(number);
    case at::kFloat:
      return std::bit_cast<int32_t>(static_cast<float>(number));
    case at::kHalf:
      return std::bit_cast<int16_t>(at::Half(static_cast<float>(number)));
    case at::kBFloat16:
      return std::bit_cast<int16_t>(at::BFloat16(static_cast<float>(number)));
    default:
      return static_cast<int64_t>(number);
  }
}

long double number_of(int64_t bits, at::ScalarType dtype) {
  switch (dtype) {
    case at::kDouble:
      return std::bit_cast<double>(bits);
    case at::kFloat:
      return std::bit_cast<float>(static_cast<int32_t>(bits));
    case at::kHalf:
      return static_cast<float>(std::bit_cast<at::Half>(static_cast<int16_t>(bits)));
    case at::kBFloat16:
      return static_cast<float>(std::bit_cast<at::BFloat16>(static_cast<int16_t>(bits)));
    default:
      return static_cast<long double>(bits);
  }
}

at::Tensor stored_values(const at::Tensor& tensor) {
  at::Tensor stored = tensor;
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.stride(dim) == 0 && tensor.size(dim) > 1) stored = stored.narrow(dim, 0, 1);
  }
  return stored;
}

kernels::Operand make_operand(const Check& check, at::Tensor& keep) {
  const at::Tensor& values = check.values;
  kernels::Operand operand;  // Zeroing it first would take as long as scanning a small tensor.
  if (!describe_layout(values, operand)) {
    keep = stored_values(values).contiguous();
    describe_layout(keep, operand);
  }
  operand.range = check.limit.range;
  operand.infinity = infinity_bits(values.scalar_type());
  operand.width = static_cast<int>(values.element_size());
  operand.run = 0;
  if (check.limit.order != Order::Any) {
    operand.run = values.dim() == 0 || values.stride(-1) == 0 ? 1 : values.size(-1);
  }
  operand.anchored = check.limit.order == Order::RisingFromZero;
  return operand;
}

}  // namespace atguard
