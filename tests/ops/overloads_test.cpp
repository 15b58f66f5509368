// Every hooked overload of every row in the op table, on a good input and on a bad one.
#include "src/support/tensors_in.h"
#include "tests/support/fixture.h"
#include "tests/support/op_cases.h"

namespace atguard::test {
namespace {

using torch::jit::Stack;

constexpr int64_t kCount = 24;

ATGUARD_SUITE(Overloads, all_devices());

std::vector<Tensor> tensors_in(const Stack& stack) {
  std::vector<Tensor> tensors;
  for (const c10::IValue& value : stack) {
    for_each_tensor(value, [&](const Tensor& tensor, int) { tensors.push_back(tensor); });
  }
  return tensors;
}

bool runs_on(const Overload& op, c10::Device device) {
  if (!op.sample->runs) return false;
  return device.is_cpu() || !(rehearsed() && op.is_sparse());
}

/// ATen leaves parts of these results as it found their memory.
bool is_written(const Overload& op, size_t result) {
  if (op.row == "ctc_loss") return result == 0;
  return op.row != "embedding_bag" || result < 2;
}

void expect_unchanged(const Stack& after, const Stack& before) {
  const std::vector<Tensor> was = tensors_in(before);
  const std::vector<Tensor> is = tensors_in(after);
  for (size_t i = 0; i < was.size(); ++i) {
    if (was[i].numel() > 0) {
      EXPECT_TRUE(same(is[i], was[i])) << "tensor " << i;
    }
  }
}

std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const IndexError& error) {
    return text_of(error);
  } catch (const ValueError& error) {
    return text_of(error);
  } catch (const c10::Error& error) {
    ADD_FAILURE() << "not one of atguard's: " << error.msg();
  }
  return "";
}

TEST(OpTable, EveryRowHasAnOverloadInThisLibTorch) {
  for (const GuardedOp& row : guarded_ops()) EXPECT_FALSE(row.overloads.empty()) << row.name;
}

TEST_P(Overloads, GiveStockResultsInBothModes) {
  for (const Overload& op : all_overloads()) {
    if (!runs_on(op, device)) continue;
    SCOPED_TRACE(op.name());
    const Arguments arguments = op.sample->make(kCount);
    const auto run = [&] {
      at::manual_seed(7);
      return tensors_in(op.call(op.bind(arguments, device)));
    };
    const std::vector<Tensor> stock = run();
    for (const Mode mode : {Mode::Immediate, Mode::Deferred}) {
      const Guard guard{{.mode = mode}};
      const std::vector<Tensor> checked = run();
      EXPECT_NO_THROW(check());
      ASSERT_EQ(checked.size(), stock.size());
      for (size_t i = 0; i < stock.size(); ++i) {
        EXPECT_EQ(checked[i].dtype(), stock[i].dtype());
        ASSERT_EQ(checked[i].sizes(), stock[i].sizes());
        if (!is_written(op, i)) continue;
        // A GPU sums in any order.
        if (device.is_cpu() || rehearsed()) {
          EXPECT_TRUE(same(checked[i], stock[i])) << "result " << i;
        } else {
          EXPECT_TRUE(checked[i].to_dense().allclose(stock[i].to_dense(), 1e-4, 1e-5))
              << "result " << i;
        }
      }
    }
  }
}

TEST_P(Overloads, RefuseABadValueAsOnTheCpuAndChangeNothing) {
  const Guard guard;
  for (const Overload& op : all_overloads()) {
    SCOPED_TRACE(op.name());
    // Without a size to hold them to, the indices are ATen's to refuse.
    if (op.name() == "aten::sparse_coo_tensor.indices") continue;
    // These cases are not of the dtypes that CUDA's kernels take, so ATen's error comes first.
    if (!op.sample->runs && device.is_cuda()) continue;
    const Arguments arguments = spoiled(*op.sample, kCount);
    const Stack stack = op.bind(arguments, device);
    const std::string text = refusal([&] { op.call(stack); });
    EXPECT_THAT(text, HasSubstr("Error: " + op.row));
    EXPECT_EQ(text, refusal([&] { op.call(op.bind(arguments, at::kCPU)); }));
    expect_unchanged(stack, op.bind(arguments, device));

    const c10::InferenceMode inference;
    EXPECT_EQ(text, refusal([&] { op.call(op.bind(arguments, device)); }));
  }
}

TEST_P(Overloads, DeferTheSameErrorAsTheTableSays) {
  for (const Overload& op : all_overloads()) {
    if (!runs_on(op, device) || op.name() == "aten::sparse_coo_tensor.indices") continue;
    SCOPED_TRACE(op.name());
    const Arguments arguments = spoiled(*op.sample, kCount);
    const Stack stack = op.bind(arguments, device);
    const std::string immediate = refusal([&] {
      const Guard guard;
      op.call(stack);
    });

    const Guard guard{{.mode = Mode::Deferred}};
    if (op.deferred == "waits and throws") {
      EXPECT_EQ(refusal([&] { op.call(stack); }), immediate);
      continue;
    }
    const int64_t before = waits();
    Stack results;
    EXPECT_NO_THROW(results = op.call(stack));
    // ATen itself reads these ops' lengths or values back.
    if (op.deferred == "no wait" && !op.row.starts_with("ctc") && op.row != "grouped_mm" &&
        op.name().find("int_Tensor") == std::string::npos) {
      EXPECT_EQ(waits(), before);
    }
    EXPECT_EQ(refusal(check), immediate);
    expect_unchanged(stack, op.bind(arguments, device));
    if (op.handle.schema().is_mutable() && !op.has_out()) continue;
    for (const Tensor& result : tensors_in(results))
      EXPECT_FALSE(result.to_dense().any().item<bool>());
  }
}

}  // namespace
}  // namespace atguard::test
