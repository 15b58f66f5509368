// One test body runs on the CPU, on the rehearsal device and on a real GPU.
#pragma once

#include <ATen/ATen.h>
#include <atguard/atguard.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace atguard::test {

using at::Tensor;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// Whether "cuda" is the rehearsal device in this program.
bool rehearsed();
/// How often the host has waited for a GPU, real or simulated.
int64_t waits();
/// Varies the order in which the rehearsal device runs a kernel's threads.
void vary_thread_order(int64_t seed);
/// Captures `work` in a CUDA graph. @returns what replays it.
std::function<void()> capture(const std::function<void()>& work);

class OnDevice : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (device.is_cuda() && !at::hasCUDA()) GTEST_SKIP() << "no GPU: " << cuda_status().description;
  }
  /// Whatever the test did, the device still works and no error is left behind.
  void TearDown() override {
    if (IsSkipped()) return;
    EXPECT_NO_THROW(check());
    EXPECT_EQ(at::ones({3}, device).sum().item<float>(), 3);
  }

  Tensor longs(at::IntArrayRef values) const { return at::tensor(values).to(device); }
  Tensor floats(c10::ArrayRef<float> values) const { return at::tensor(values).to(device); }

  const c10::Device device{std::string_view{GetParam()} == "cpu" ? "cpu" : "cuda:0"};
};

inline std::vector<const char*> gpus() { return {"cuda"}; }
inline std::vector<const char*> all_devices() { return {"cpu", "cuda"}; }

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is a type.
#define ATGUARD_SUITE(name, devices)                           \
  using name = OnDevice;                                       \
  INSTANTIATE_TEST_SUITE_P(, name, testing::ValuesIn(devices), \
                           [](const auto& on) { return on.param; })

// NOLINTEND(bugprone-macro-parentheses)

/// The error that `action` must throw.
template <class Error, class Action>
Error caught(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error{"nothing was thrown"};
}

/// An error's text, up to the line that names the caller.
inline std::string text_of(const c10::Error& error) {
  return error.msg().substr(0, error.msg().find("\n  at "));
}

/// The same dtype, shape and values, wherever they are. NaN equals NaN.
inline testing::AssertionResult same(const Tensor& a, const Tensor& b) {
  if (!a.defined() && !b.defined()) return testing::AssertionSuccess();
  const Tensor x = a.detach().to_dense().cpu();
  const Tensor y = b.detach().to_dense().cpu();
  if (x.dtype() == y.dtype() && x.sizes() == y.sizes() &&
      (x.eq(y) | (x.ne(x) & y.ne(y))).all().item<bool>()) {
    return testing::AssertionSuccess();
  }
  if (x.numel() > 200) return testing::AssertionFailure() << "they differ; sizes " << x.sizes();
  return testing::AssertionFailure() << x << "\nis not\n" << y;
}

}  // namespace atguard::test
