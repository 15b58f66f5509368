#include "src/cpu/nans.h"

#include "src/cpu/floats.h"
#include "src/cpu/isa.h"
#include "src/cpu/tasks.h"
#include "src/cpu/walker.h"
#include "src/plan/stride_order.h"

namespace atguard::cpu {
namespace {

int16_t largest_magnitude(const std::byte* first, int64_t count, int64_t stride_bytes) {
  const auto* bits = reinterpret_cast<const int16_t*>(first);
  int16_t largest = 0;
  const auto look = [&](int64_t i) {
    largest = std::max(largest, static_cast<int16_t>(bits[i] & INT16_MAX));
  };
  if (stride_bytes == 2) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) look(i);
  } else {
    for (int64_t i = 0; i < count; ++i) look(i * (stride_bytes / 2));
  }
  return largest;
}

}  // namespace

bool may_hold_nan(const at::Tensor& tensor) {
  const int16_t infinity =
      tensor.scalar_type() == at::kHalf ? kInfinityBits<Float16> : kInfinityBits<BFloat16>;
  const std::byte* const data = readable(tensor);
  if (tensor.is_non_overlapping_and_dense()) {
    const int64_t count = tensor.numel();
    return !all_parts(count, task_count(count, kTaskBytes), [=](int64_t begin, int64_t end) {
      return vectorized([=] { return largest_magnitude(data + 2 * begin, end - begin, 2); }) <=
             infinity;
    });
  }
  Plan plan;
  if (!plan_copy(tensor, tensor, plan)) return true;
  put_in_stride_order(plan, /*on_cpu=*/true);
  Walker rows{plan.rank, plan.sizes.data(), plan.table_strides.data()};
  return vectorized([&] {
    int16_t largest = 0;
    rows.take(plan.rows(), [&](int64_t /*done*/, int64_t length, int64_t offset) {
      if (plan.row_bytes == 2) {
        largest = std::max(largest, largest_magnitude(data + offset, length, rows.stride()));
        return;
      }
      for (; length > 0; --length, offset += rows.stride()) {
        largest = std::max(largest, largest_magnitude(data + offset, plan.row_bytes / 2, 2));
      }
    });
    return largest > infinity;
  });
}

}  // namespace atguard::cpu
