#pragma once

#include <ATen/ATen.h>

#include "bench/race.h"

namespace atguard::bench {

/// Makes as many sets of operands as it takes to keep the cache cold. `touched` gives the bytes
/// that one call on a set reads or writes. @returns what hands the sets out in turn.
template <class Make, class Touched>
auto rotate(c10::Device device, const Make& make, const Touched& touched) {
  auto sets = std::make_shared<std::vector<decltype(make())>>();
  do {
    sets->push_back(make());
  } while (sets->size() < copies_to_rotate(device, touched(sets->front())));
  return [sets, turn = std::make_shared<size_t>()]() -> auto& {
    *turn = *turn + 1 == sets->size() ? 0 : *turn + 1;
    return (*sets)[*turn];
  };
}

/// What the memory allows: a plain copy that reads and writes `touched` bytes in all, into a fresh
/// tensor if the op makes one.
inline Contender memory_limit(c10::Device device, size_t touched, bool fresh) {
  const auto next = rotate(
      device,
      [&] {
        const at::Tensor from =
            at::ones({static_cast<int64_t>(touched / 8)}, at::device(device).dtype(at::kFloat));
        return std::pair{from, fresh ? at::Tensor{} : from.clone()};
      },
      [&](const auto& /*set*/) { return touched; });
  return {"limit", [=] {
            const auto& [from, to] = next();
            fresh ? from.clone() : to.copy_(from);
          }};
}

}  // namespace atguard::bench
