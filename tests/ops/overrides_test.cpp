// A program's own kernel for one of ATen's ops runs, after the check.
#include <torch/library.h>

#include "tests/support/fixture.h"
#include "tests/support/op_cases.h"

namespace atguard::test {
namespace {

ATGUARD_SUITE(Overrides, all_devices());

/// While it lives, an op has a kernel that counts its calls and passes them on.
class CountedOp {
 public:
  CountedOp(const c10::OperatorHandle& op, c10::Device device)
      : key_(device.is_cpu() ? c10::DispatchKey::CPU : c10::DispatchKey::CUDA),
        library_(torch::Library::IMPL, "aten", key_, __FILE__, __LINE__) {
    library_.impl(c10::toString(op.operator_name()).c_str(),
                  torch::CppFunction::makeFromBoxedFunctor(
                      std::make_unique<Kernel>(op.getComputedKernelForDispatchKey(key_), calls)));
  }

  int calls = 0;

 private:
  struct Kernel : c10::OperatorKernel {
    Kernel(c10::SafeKernelFunction stock, int& calls) : stock(std::move(stock)), calls(calls) {}

    void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                    torch::jit::Stack* stack) {
      ++calls;
      stock.callBoxed(op, keys, stack);
    }

    c10::SafeKernelFunction stock;
    int& calls;
  };

  c10::DispatchKey key_;
  torch::Library library_;
};

TEST_P(Overrides, RunAsOftenAsInStock) {
  std::set<std::string> rows;
  for (const GuardedOp& row : guarded_ops()) {
    if (row.kernel != "stock") rows.insert(row.name);
  }
  std::vector<Overload> ops = all_overloads();
  std::erase_if(ops, [&](const Overload& op) { return !rows.contains(op.row) || op.is_sparse(); });
  std::vector<Arguments> arguments;
  arguments.reserve(ops.size());
  for (const Overload& op : ops) arguments.push_back(op.sample->make(24));

  for (const Overload& overridden : ops) {
    CountedOp counted{overridden.handle, device};
    for (size_t i = 0; i < ops.size(); ++i) {
      const auto count = [&] {
        counted.calls = 0;
        ops[i].call(ops[i].bind(arguments[i], device));
        return counted.calls;
      };
      const int stock = count();
      EXPECT_TRUE(stock > 0 || ops[i].handle != overridden.handle) << overridden.name();
      if (stock == 0) continue;
      const Guard guard;
      EXPECT_EQ(count(), stock) << overridden.name() << " from " << ops[i].name();
    }
  }
}

TEST_P(Overrides, SeeNoBadValue) {
  const auto op = [](const char* name) {
    return c10::Dispatcher::singleton().findSchemaOrThrow(name, "");
  };
  const CountedOp embedding{op("aten::embedding"), device};
  const CountedOp one_hot{op("aten::one_hot"), device};
  const Tensor table = at::ones({2, 1}, device);
  EXPECT_THROW(atguard::embedding(table, longs({2})), IndexError);
  EXPECT_THROW(atguard::one_hot(longs({2}), 2), IndexError);
  EXPECT_EQ(embedding.calls + one_hot.calls, 0);
  atguard::embedding(table, longs({1}));
  atguard::one_hot(longs({1}), 2);
  EXPECT_EQ(embedding.calls, 1);
  EXPECT_EQ(one_hot.calls, 1);
}

TEST_P(Overrides, ADeviceErrorIsStillCaughtAsTheKernelsOwnError) {
  if (device.is_cpu()) GTEST_SKIP() << "there is no second device";
  torch::Library library{torch::Library::IMPL, "aten", c10::DispatchKey::CUDA, __FILE__, __LINE__};
  library.impl("hypot", [](const Tensor& /*a*/, const Tensor& /*b*/) -> Tensor {
    TORCH_CHECK_VALUE(false, "expected both on the same device");
  });
  const Guard guard;
  const auto mix = [&] { at::hypot(floats({1, 2}), at::ones({2})); };
  EXPECT_EQ(caught<DeviceError>(mix).op(), "hypot");
  EXPECT_THAT(caught<c10::ValueError>(mix).msg(), HasSubstr("atguard::DeviceError"));
}

/// Only ATen's kernel for `put` calls `put_`, which the profiler shows.
TEST(OverridesOnCpu, TheOwnKernelReturnsWhenTheProgramsKernelGoes) {
  const Tensor table = at::zeros({2});
  const Tensor index = at::tensor({1L});
  const auto runs_stock = [&] {
    static bool seen = false;
    seen = false;
    const auto handle = at::addThreadLocalCallback(at::RecordFunctionCallback{
        [](const at::RecordFunction& op) -> std::unique_ptr<at::ObserverContext> {
          seen |= std::string_view{op.name()} == "aten::put_";
          return nullptr;
        }});
    atguard::put(table, index, at::ones({1}));
    at::removeCallback(handle);
    return seen;
  };
  EXPECT_FALSE(runs_stock());
  {
    const CountedOp put{c10::Dispatcher::singleton().findSchemaOrThrow("aten::put", ""), at::kCPU};
    EXPECT_TRUE(runs_stock());
  }
  EXPECT_FALSE(runs_stock());
}

}  // namespace
}  // namespace atguard::test
