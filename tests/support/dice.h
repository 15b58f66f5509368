// Seeded choices of shapes and layouts.
#pragma once

#include <ATen/ATen.h>

#include <random>

namespace atguard::test {

using Shape = std::vector<int64_t>;

/// A copy with the very same strides and alignment.
inline at::Tensor replica(const at::Tensor& tensor) {
  if (!tensor.defined()) return tensor;
  const auto length = static_cast<int64_t>(tensor.storage().nbytes()) / tensor.element_size();
  return tensor.as_strided({length}, {1}, 0)
      .clone()
      .as_strided(tensor.sizes(), tensor.strides(), tensor.storage_offset());
}

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) { at::manual_seed(seed); }

  int64_t below(int64_t end) { return static_cast<int64_t>(engine_() % end); }
  bool one_in(int64_t odds) { return below(odds) == 0; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

  /// Mostly short, with one dimension that may be long, and now and then an empty one.
  Shape shape(int64_t rank) {
    Shape sizes(rank);
    for (int64_t& size : sizes) size = one_in(40) ? 0 : 1 + below(4);
    if (rank > 0 && one_in(2)) sizes[below(rank)] = pick<int64_t>({7, 8, 16, 33, 64});
    return sizes;
  }

  /// The same values, perhaps permuted in memory, with gaps, or off their alignment.
  at::Tensor scrambled(const at::Tensor& values, c10::Device device) {
    const int64_t rank = values.dim();
    Shape order(rank);
    std::iota(order.begin(), order.end(), 0);
    if (one_in(4)) std::shuffle(order.begin(), order.end(), engine_);
    Shape strides(rank);
    int64_t span = 1;
    for (int64_t i = rank; i-- > 0;) {
      strides[order[i]] = span * (one_in(10) ? 2 : 1);
      span = strides[order[i]] * std::max<int64_t>(values.size(order[i]), 1);
    }
    const int64_t offset = one_in(3) ? below(4) : 0;
    return at::zeros({span + offset}, values.options().device(device))
        .as_strided(values.sizes(), strides, offset)
        .copy_(values);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace atguard::test
