// What the calls beneath a checked call may take for granted.
#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>

#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

ATGUARD_SUITE(Trust, all_devices());

/// Runs `intruder` in the middle of `work`, as a saved-tensor hook or a profiler would be run.
void during_log_softmax(const std::function<void()>& intruder, const std::function<void()>& work) {
  static const std::function<void()>* pending = nullptr;
  pending = &intruder;
  const auto callback = at::addThreadLocalCallback(at::RecordFunctionCallback{
      [](const at::RecordFunction& call) -> std::unique_ptr<at::ObserverContext> {
        if (pending != nullptr && std::string_view{call.name()} == "aten::log_softmax") {
          (*std::exchange(pending, nullptr))();
        }
        return nullptr;
      }});
  const auto remove = c10::make_scope_exit([&] { at::removeCallback(callback); });
  work();
  EXPECT_EQ(pending, nullptr);
}

TEST_P(Trust, OnlyTheCheckedTensorIsTrustedAndOnlyForItsLimit) {
  const Guard guard;
  const Tensor table = at::ones({8, 4}, device);
  const Tensor target = longs({3});
  std::vector<int64_t> refused;
  const auto intruder = [&] {
    for (const Tensor& index : {longs({7}), target}) {
      try {
        table.slice(0, 0, 3).index_select(0, index);
      } catch (const IndexError& error) {
        refused.push_back(error.value());
      }
    }
  };
  during_log_softmax(intruder, [&] { at::cross_entropy_loss(table.slice(0, 0, 1), target); });
  EXPECT_THAT(refused, ElementsAre(7, 3));
}

TEST_P(Trust, EndsWhenTheTensorIsWritten) {
  const Guard guard;
  const Tensor target = longs({3});
  during_log_softmax(
      [&] { target.fill_(50); },
      [&] { EXPECT_THROW(at::cross_entropy_loss(at::ones({1, 4}, device), target), IndexError); });
}

TEST_P(Trust, SparesTheInnerCallsASecondWait) {
  const Guard guard;
  const Tensor logits = at::ones({2, 4}, device);
  const Tensor target = longs({3, -100});
  const int64_t before = waits();
  at::cross_entropy_loss(logits, target);
  EXPECT_EQ(waits() - before, device.is_cuda() ? 1 : 0);
}

}  // namespace
}  // namespace atguard::test
