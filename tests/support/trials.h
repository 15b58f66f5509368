// Seeded random calls of the ops that have own kernels.
#pragma once

#include <ATen/ATen.h>

#include <functional>

#include "tests/support/dice.h"

namespace atguard::test {

using at::Tensor;

/// A random call. `run` may write to `table`.
struct Trial {
  Tensor table;
  Tensor index;
  Tensor source;
  std::function<Tensor(const Tensor& table, const Tensor& index, const Tensor& source)> run;
  /// The extent that `index` is held against.
  int64_t size = 0;
  bool wraps = false;
};

class Maker {
 public:
  Maker(uint64_t seed, c10::Device device, bool differentiable)
      : dice(seed),
        device_(device),
        dtype_(differentiable
                   ? at::kDouble
                   : dice.pick({at::kFloat, at::kFloat, at::kFloat, at::kDouble, at::kHalf,
                                at::kBFloat16, at::kByte, at::kShort, at::kInt, at::kLong,
                                at::kBool, at::kComplexFloat, at::kComplexDouble})) {}

  /// On a GPU, whole numbers keep sums the same in any order.
  Tensor values(const Shape& shape) {
    const Tensor drawn = at::rand(shape, at::kDouble) * 4;
    return dice.scrambled((device_.is_cpu() ? drawn : drawn.floor()).to(dtype_), device_);
  }

  Tensor indices(const Shape& shape, int64_t size, bool wraps, bool may_be_int = true) {
    Shape stored = shape;
    for (int64_t& length : stored) length = dice.one_in(5) ? std::min<int64_t>(length, 1) : length;
    const at::ScalarType type = may_be_int && dice.one_in(3) ? at::kInt : at::kLong;
    const Tensor drawn = at::randint(wraps ? -size : 0, std::max<int64_t>(size, 1), stored, type);
    return dice.scrambled(drawn, device_).expand(shape);
  }

  /// A GPU keeps any one of several writes to one place. So there the source is what `read` picks
  /// from another table with the same indices, and only values that collide are equal.
  template <class Read>
  Tensor overwriting(const Shape& shape, const Tensor& table, const Read& read) {
    Tensor source = values(shape);
    if (device_.is_cpu() || table.numel() == 0 || source.numel() == 0) return source;
    const Tensor picked = read(values(table.sizes().vec()));
    return picked.sizes() == source.sizes() ? source.copy_(picked) : source.fill_(1);
  }

  Dice dice;

 private:
  c10::Device device_;
  at::ScalarType dtype_;
};

using T = const Tensor&;

inline int64_t extent(const Shape& shape, int64_t dim) { return shape.empty() ? 1 : shape[dim]; }

inline Trial subscripts(Maker& make) {
  const Shape shape = make.dice.shape(1 + make.dice.below(4));
  const Shape picks = make.dice.shape(make.dice.below(3));
  const int64_t dim = make.dice.below(std::ssize(shape));
  c10::List<std::optional<Tensor>> others;
  for (int64_t d = 0; d < std::ssize(shape); ++d) {
    const bool indexed = shape[d] > 0 && make.dice.one_in(3);
    others.push_back(indexed ? std::optional{make.indices(picks, shape[d], true)} : std::nullopt);
  }
  const auto with = [=](T index) {
    auto list = others.copy();
    list.set(dim, index);
    return list;
  };
  Trial trial{make.values(shape), make.indices(picks, shape[dim], true), {}, {}, shape[dim], true};
  trial.run = [=](T table, T index, T) { return at::index(table, with(index)); };
  if (shape[dim] == 0 || make.dice.one_in(2)) return trial;

  Shape written = trial.run(trial.table, trial.index, {}).sizes().vec();
  if (make.dice.one_in(4))
    written.erase(written.begin(), written.begin() + make.dice.below(std::ssize(written) + 1));
  const bool add = make.dice.one_in(2);
  const bool in_place = make.dice.one_in(2);
  trial.source = add ? make.values(written) : make.overwriting(written, trial.table, [&](T other) {
    return at::index(other, with(trial.index));
  });
  trial.run = [=](T table, T index, T source) {
    return in_place ? table.index_put_(with(index), source, add)
                    : table.index_put(with(index), source, add);
  };
  return trial;
}

inline Trial slices(Maker& make) {
  Shape shape = make.dice.shape(make.dice.below(5));
  const int64_t dim = shape.empty() ? 0 : make.dice.below(std::ssize(shape));
  const int64_t count = shape.empty() ? 1 : make.dice.shape(1)[0];
  const int64_t op = make.dice.below(8);
  Trial trial{make.values(shape), {}, {}, {}, extent(shape, dim), op >= 6};
  trial.index = make.indices({count}, trial.size, trial.wraps, op < 4);
  if (!shape.empty()) shape[dim] = count;
  trial.source =
      op < 4 || op > 5 ? make.values(shape) : make.overwriting(shape, trial.table, [&](T other) {
        return other.index_select(dim, trial.index);
      });
  trial.run = [=](T table, T index, T source) -> Tensor {
    if (op == 0) return table.index_select(dim, index);
    if (op == 1) {
      Tensor out = at::empty_like(source.detach());
      return table.requires_grad() ? table.index_select(dim, index)
                                   : at::index_select_out(out, table, dim, index);
    }
    if (op == 2) return table.index_add(dim, index, source);
    if (op == 3) return table.index_add_(dim, index, source);
    if (op == 4) return table.index_copy(dim, index, source);
    if (op == 5) return table.index_copy_(dim, index, source);
    return op == 6 ? table.index_fill(dim, index, 1) : table.index_fill_(dim, index, 1);
  };
  return trial;
}

inline Trial elements(Maker& make) {
  const Shape shape = make.dice.shape(make.dice.below(5));
  const int64_t dim = shape.empty() ? 0 : make.dice.below(std::ssize(shape));
  const int64_t op = make.dice.below(8);
  Shape picks = shape;
  for (int64_t& length : picks)
    length = make.dice.one_in(6) ? std::min<int64_t>(length, 1) : length;
  if (!shape.empty()) picks[dim] = make.dice.shape(1)[0];
  Trial trial{make.values(shape), {}, {}, {}, extent(shape, dim), op == 2};
  // ATen's own path for an expanded index refuses int32.
  trial.index = make.indices(picks, trial.size, trial.wraps, op < 2 || op > 4);
  trial.source = op < 5
                     ? make.values(picks)
                     : make.overwriting(
                           picks, trial.table,
                           [&](T other) { return other.gather(dim, trial.index.to(at::kLong)); });
  trial.run = [=](T table, T index, T source) -> Tensor {
    if (op < 2) return table.gather(dim, index);
    if (op == 2) return table.take_along_dim(index, dim);
    if (op == 3) return table.scatter_add(dim, index, source);
    if (op == 4) return table.scatter_add_(dim, index, source);
    if (op == 5) return table.scatter(dim, index, source);
    return op == 6 ? table.scatter_(dim, index, source) : table.scatter_(dim, index, 1);
  };
  return trial;
}

inline Trial flat(Maker& make) {
  const Shape picks = make.dice.shape(make.dice.below(4));
  const int64_t op = make.dice.below(3);
  Trial trial{make.values(make.dice.shape(make.dice.below(4))), {}, {}, {}, 0, true};
  trial.size = trial.table.numel();
  trial.index = make.indices(picks, trial.size, true, false);
  trial.source = op == 1 ? make.overwriting(picks, trial.table,
                                            [&](T other) { return other.take(trial.index); })
                         : make.values(picks);
  trial.run = [=](T table, T index, T source) -> Tensor {
    return op == 0 ? table.take(index) : table.put_(index, source, op == 2);
  };
  return trial;
}

inline Trial lookup(Maker& make) {
  const Shape shape = make.dice.shape(2);
  return {make.values(shape),
          make.indices(make.dice.shape(make.dice.below(4)), shape[0], false),
          {},
          [](T table, T index, T) { return at::embedding(table, index); },
          shape[0]};
}

inline constexpr std::array kFamilies{subscripts, slices, elements, flat, lookup};

}  // namespace atguard::test
