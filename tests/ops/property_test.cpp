// The ops with own kernels, against stock ATen over random shapes, dtypes, strides and alignments.
#include <ATen/Parallel.h>
#include <c10/util/ScopeExit.h>

#include "tests/support/dice.h"
#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

constexpr int kRounds = 400;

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

  /// A GPU keeps any one of several writes to one place, so there they are all the same.
  Tensor overwriting(const Shape& shape) {
    return device_.is_cpu() ? values(shape) : values(shape).fill_(1);
  }

  Dice dice;

 private:
  c10::Device device_;
  at::ScalarType dtype_;
};

using T = const Tensor&;

int64_t extent(const Shape& shape, int64_t dim) { return shape.empty() ? 1 : shape[dim]; }

Trial subscripts(Maker& make) {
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
  trial.source = add ? make.values(written) : make.overwriting(written);
  trial.run = [=](T table, T index, T source) {
    return in_place ? table.index_put_(with(index), source, add)
                    : table.index_put(with(index), source, add);
  };
  return trial;
}

Trial slices(Maker& make) {
  Shape shape = make.dice.shape(make.dice.below(5));
  const int64_t dim = shape.empty() ? 0 : make.dice.below(std::ssize(shape));
  const int64_t count = shape.empty() ? 1 : make.dice.shape(1)[0];
  const int64_t op = make.dice.below(8);
  Trial trial{make.values(shape), {}, {}, {}, extent(shape, dim), op >= 6};
  trial.index = make.indices({count}, trial.size, trial.wraps, op < 4);
  if (!shape.empty()) shape[dim] = count;
  trial.source = op < 4 ? make.values(shape) : make.overwriting(shape);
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

Trial elements(Maker& make) {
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
  trial.source = op < 5 ? make.values(picks) : make.overwriting(picks);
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

Trial flat(Maker& make) {
  const Shape picks = make.dice.shape(make.dice.below(4));
  const int64_t op = make.dice.below(3);
  Trial trial{make.values(make.dice.shape(make.dice.below(4))), {}, {}, {}, 0, true};
  trial.size = trial.table.numel();
  trial.index = make.indices(picks, trial.size, true, false);
  trial.source = op == 1 ? make.overwriting(picks) : make.values(picks);
  trial.run = [=](T table, T index, T source) -> Tensor {
    return op == 0 ? table.take(index) : table.put_(index, source, op == 2);
  };
  return trial;
}

Trial lookup(Maker& make) {
  const Shape shape = make.dice.shape(2);
  return {make.values(shape),
          make.indices(make.dice.shape(make.dice.below(4)), shape[0], false),
          {},
          [](T table, T index, T) { return at::embedding(table, index); },
          shape[0]};
}

constexpr std::array kFamilies{subscripts, slices, elements, flat, lookup};

/// A copy with the very same strides and alignment.
Tensor replica(const Tensor& tensor) {
  if (!tensor.defined()) return tensor;
  const auto length = static_cast<int64_t>(tensor.storage().nbytes()) / tensor.element_size();
  return tensor.as_strided({length}, {1}, 0)
      .clone()
      .as_strided(tensor.sizes(), tensor.strides(), tensor.storage_offset());
}

/// Calls test(trial) on trials that ATen accepts.
void for_each_trial(c10::Device device, bool differentiable,
                    const std::function<void(const Trial&, Dice&)>& test) {
  // On several threads, ATen's own writes to one place race.
  const auto restore =
      c10::make_scope_exit([threads = at::get_num_threads()] { at::set_num_threads(threads); });
  at::set_num_threads(1);
  for (int seed = 0; seed < kRounds * std::ssize(kFamilies) && !testing::Test::HasFailure();
       ++seed) {
    Maker make{static_cast<uint64_t>(seed), device, differentiable};
    vary_thread_order(seed);
    const Trial trial = kFamilies[seed % kFamilies.size()](make);
    if (trial.size == 0 && trial.index.numel() > 0) continue;
    SCOPED_TRACE(c10::str("seed ", seed, ": ", trial.table.dtype(), trial.table.sizes(),
                          trial.table.strides(), " at ", trial.index.sizes(),
                          trial.index.strides()));
    try {
      trial.run(replica(trial.table), trial.index, trial.source);
    } catch (const c10::Error&) {
      const Guard guard;
      EXPECT_THROW(trial.run(replica(trial.table), trial.index, trial.source), c10::Error);
      continue;
    }
    test(trial, make.dice);
  }
}

ATGUARD_SUITE(Property, all_devices());

TEST_P(Property, ValuesAndStridesAreStock) {
  for_each_trial(device, false, [](const Trial& trial, Dice& dice) {
    const Tensor stock = trial.run(replica(trial.table), trial.index, trial.source);
    const Guard guard{{.mode = dice.pick({Mode::Immediate, Mode::Deferred})}};
    const Tensor checked = trial.run(replica(trial.table), trial.index, trial.source);
    EXPECT_TRUE(same(checked, stock));
    EXPECT_EQ(checked.strides(), stock.strides());
    EXPECT_NO_THROW(check());
  });
}

TEST_P(Property, GradientsAreStock) {
  for_each_trial(device, true, [](const Trial& trial, Dice& dice) {
    const auto gradients = [&] {
      const Tensor table = trial.table.detach().requires_grad_();
      const Tensor source =
          trial.source.defined() ? trial.source.detach().requires_grad_() : Tensor{};
      const Tensor result = trial.run(table.clone(), trial.index, source);
      result.backward(at::arange(result.numel(), result.options()).view(result.sizes()));
      return std::pair{table.grad(), source.defined() ? source.grad() : Tensor{}};
    };
    std::pair<Tensor, Tensor> stock;
    try {
      stock = gradients();
    } catch (const c10::Error&) {
      return;  // ATen's backward takes fewer shapes and index types than its forward.
    }
    const Guard guard{{.mode = dice.pick({Mode::Immediate, Mode::Deferred})}};
    const auto checked = gradients();
    EXPECT_TRUE(same(checked.first, stock.first));
    EXPECT_TRUE(same(checked.second, stock.second));
    EXPECT_NO_THROW(check());
  });
}

TEST_P(Property, APlantedValueIsFoundAndNothingIsWritten) {
  int planted = 0;
  for_each_trial(device, false, [&](const Trial& trial, Dice& dice) {
    if (trial.index.numel() == 0 || trial.table.numel() == 0) return;
    const auto [least, most] = trial.index.scalar_type() == at::kLong
                                   ? std::pair{INT64_MIN, INT64_MAX}
                                   : std::pair<int64_t, int64_t>{INT32_MIN, INT32_MAX};
    const int64_t bad = dice.pick({trial.size, trial.wraps ? -trial.size - 1 : -1, -trial.size - 1,
                                   least, most, std::min((int64_t{1} << 32) + 1, most)});
    const Tensor index = replica(trial.index);
    Shape position;
    const int64_t where = dice.below(3);
    Tensor place = index;
    for (const int64_t length : index.sizes()) {
      position.push_back(where == 2 ? dice.below(length) : where * (length - 1));
      place = place[position.back()];
    }
    place.fill_(bad);
    const Tensor hits = index.eq(bad).cpu();
    const Tensor first = hits.nonzero()[0].contiguous();

    const Tensor table = replica(trial.table);
    const Guard guard{{.mode = dice.pick({Mode::Immediate, Mode::Deferred})}};
    const auto error = caught<IndexError>([&] {
      trial.run(table, index, trial.source);
      check();
    });
    EXPECT_EQ(error.value(), bad);
    EXPECT_EQ(error.position(),
              Shape(first.data_ptr<int64_t>(), first.data_ptr<int64_t>() + first.numel()));
    EXPECT_EQ(error.count(), hits.sum().item<int64_t>());
    EXPECT_EQ(error.seen(), std::pair(index.min().item<int64_t>(), index.max().item<int64_t>()));
    EXPECT_EQ(error.legal(), std::pair(trial.wraps ? -trial.size : 0, trial.size - 1));
    EXPECT_TRUE(same(table, trial.table));
    ++planted;
  });
  EXPECT_GT(planted, kRounds);
}

}  // namespace
}  // namespace atguard::test
