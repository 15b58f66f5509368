// The ops with own kernels, against stock ATen over random shapes, dtypes, strides and alignments.
#include <ATen/Parallel.h>
#include <c10/util/ScopeExit.h>

#include "tests/support/fixture.h"
#include "tests/support/trials.h"

namespace atguard::test {
namespace {

constexpr int kRounds = 400;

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
