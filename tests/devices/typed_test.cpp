#include "examples/models/unet.h"
#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

using Gpu = TensorOn<Cuda>;

static_assert(sizeof(Gpu) == sizeof(Tensor));

ATGUARD_SUITE(Typed, gpus());

TEST(TypedOnCpu, ArithmeticAndHostAccess) {
  TensorOn<Cpu> x{at::tensor({1.F, 2.F})};
  x += 2 * x - at::ones({2});
  x /= 2;
  EXPECT_EQ((x.accessor<float, 1>()[1]), 2.5);
  EXPECT_EQ(*(-x).data_ptr<float>(), -1);
  EXPECT_EQ((x > 1).sum().item<int>(), 1);
  EXPECT_EQ(x.to<Accel>().device(), best_device());
}

TEST_P(Typed, ConstructionChecksAndTransfersMove) {
  EXPECT_THAT(caught<DeviceError>([] { Gpu{at::ones({1})}; }).site(), HasSubstr("typed_test.cpp:"));
  EXPECT_THROW(TensorOn<Cpu>{floats({1})}, DeviceError);
  const Gpu x = TensorOn<Cpu>{at::ones({2})}.to<Cuda>();
  EXPECT_EQ(x.device(), device);
  EXPECT_TRUE(x.to<Cuda>().unwrap().is_same(x.unwrap()));
  EXPECT_EQ(x.to<Cpu>().data_ptr<float>()[1], 1);
}

TEST_P(Typed, CheckedOpsKeepTheType) {
  const Gpu table{floats({1, 2, 3})};
  const Gpu index{longs({2})};
  const Gpu read = atguard::gather(table, 0, index) + atguard::index(table, {index});
  const Gpu written = atguard::index_put_(table, {index}, read);
  EXPECT_TRUE(same(written.unwrap(), floats({1, 2, 6})));
  const Gpu rows = atguard::embedding(at::eye(3, device), index);
  const Gpu loss = atguard::nll_loss(rows, index, table, at::Reduction::Sum);
  EXPECT_EQ(loss.item<float>(), -6);
  const Gpu bag = std::get<0>(atguard::embedding_bag(at::eye(3, device), index, index * 0));
  EXPECT_TRUE(same(bag.unwrap(), rows.unwrap()));
  EXPECT_THROW(atguard::take(table, index + 1), IndexError);
}

TEST_P(Typed, CallWrapsFunctionsAndModules) {
  const Gpu x{floats({2, -1})};
  const Gpu joined = call(ATGUARD_FN(at::cat), std::vector{x, call(at::relu, x)});
  const auto [sorted, order] = call(ATGUARD_FN(at::sort), joined);
  EXPECT_TRUE(same(sorted.unwrap(), floats({-1, 0, 2, 2})));
  const std::vector<Gpu> halves = call(at::chunk, order, 2, 0);
  EXPECT_EQ(halves.size(), 2);
  EXPECT_FALSE(call(at::equal, halves[0], halves[1]));
  EXPECT_THROW(call([](const Tensor& tensor) { return tensor.cpu(); }, x), DeviceError);

  auto net = on<Cuda>(UNet{});
  const Gpu scores = net(Gpu{at::ones({2, 1, 4, 4, 4}, device)});
  scores.sum().backward();
  EXPECT_EQ(net->conv1->weight.grad().device(), device);
}

}  // namespace
}  // namespace atguard::test
