#include <malloc.h>

#include <thread>

#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

ATGUARD_SUITE(Threads, all_devices());

constexpr int kThreads = 8;

/// The sanitizers have allocators of their own, and there this stays at 0.
int64_t heap_bytes() { return static_cast<int64_t>(mallinfo2().uordblks); }

void on_each_thread(const std::function<void(int64_t)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int id = 0; id < kThreads; ++id) threads.emplace_back(work, id);
}

TEST_P(Threads, EachErrorReachesItsOwnCallerWhileGuardsComeAndGo) {
  const Tensor table = at::arange(kThreads, device);
  const auto hammer = [&](int calls) {
    on_each_thread([&](int64_t id) {
      const Tensor good = longs({id});
      const Tensor bad = longs({100 + id});
      std::optional<Guard> guard;
      for (int call = 1; call <= calls; ++call) {
        if (call % 37 == 0) guard ? guard.reset() : static_cast<void>(guard.emplace());
        if (call % 100 == 0) {
          ASSERT_EQ(caught<IndexError>([&] { atguard::take(table, bad); }).value(), 100 + id);
        } else {
          ASSERT_EQ(atguard::take(table, good).item<int64_t>(), id);
        }
      }
    });
  };
  hammer(500);
  const int64_t before = heap_bytes();
  hammer(100'000 / kThreads);
  EXPECT_LT(heap_bytes() - before, 256 << 10);
}

TEST_P(Threads, EachGetsItsOwnDeferredErrorsOnce) {
  const Tensor table = floats({1});
  on_each_thread([&](int64_t id) {
    const Guard guard{{.mode = Mode::Deferred}};
    int64_t found = 0;
    const std::array indices{longs({0}), longs({1 + id})};
    for (int call = 1; call <= 500; ++call) {
      atguard::take(table, indices[call % 10 == 0 ? 1 : 0]);
      if (call % 77 != 0 && call != 500) continue;
      const auto error = caught<IndexError>(check);
      EXPECT_EQ(error.value(), 1 + id);
      found += 1 + error.later_errors();
    }
    EXPECT_EQ(found, 50);
  });
}

TEST(ManyErrors, AMillionTakeBoundedMemory) {
  const Guard guard{{.mode = Mode::Deferred}};
  const Tensor table = at::ones({1});
  const Tensor index = at::tensor({1L});
  const auto fail = [&](int times) {
    for (int call = 0; call < times; ++call) atguard::take(table, index);
  };
  fail(100);
  const int64_t before = heap_bytes();
  fail(999'900);
  EXPECT_LT(heap_bytes() - before, 64 << 10);
  EXPECT_EQ(caught<IndexError>(check).later_errors(), 999'999);
}

}  // namespace
}  // namespace atguard::test
