#include "tests/devices/mixes.h"

namespace atguard::test {
namespace {

using at::Tensor;

// Built on the CPU and then copied, since the oracle runs no kernel that fills.
Tensor cpu(at::IntArrayRef shape = {2}) { return at::full(shape, 0.5); }
Tensor gpu(at::IntArrayRef shape = {2}) { return cpu(shape).cuda(); }
Tensor scalar() { return cpu({}); }
Tensor ids() { return at::arange(2); }
Tensor mask() { return ids() > 0; }
Tensor second(const Tensor& tensor) { return tensor.to(c10::Device{"cuda:1"}); }
c10::List<std::optional<Tensor>> list(const Tensor& index) { return {index}; }
std::vector<Tensor> one(const Tensor& tensor) { return {tensor}; }

void adam(const Tensor& steps, const auto& rate) {
  at::_fused_adam_(one(gpu()), one(gpu()), one(gpu()), one(gpu()), {}, one(steps), rate, 0.9, 0.99,
                   0, 1e-8, false, false);
}

void add_into(Tensor out) { at::add_out(out, gpu(), gpu()); }

}  // namespace

#define MIX(verdict, ...)                                                        \
  Mix {                                                                          \
    #__VA_ARGS__, Mix::Answer::verdict,                                          \
        std::string_view{#__VA_ARGS__}.find("second") != std::string_view::npos, \
        [] { static_cast<void>(__VA_ARGS__); }                                   \
  }

std::vector<Mix> all_mixes() {
  return {
      MIX(Accepts, gpu() + scalar()),
      MIX(Accepts, scalar() + gpu()),
      MIX(Accepts, gpu().add_(scalar())),
      MIX(Accepts, gpu() - scalar()),
      MIX(Accepts, gpu() * scalar()),
      MIX(Accepts, scalar() / gpu()),
      MIX(Accepts, gpu() == scalar()),
      MIX(Accepts, gpu() < scalar()),
      MIX(Accepts, gpu().pow(scalar())),
      MIX(Accepts, gpu().maximum(scalar())),
      MIX(Accepts, gpu().fmin(scalar())),
      MIX(Accepts, gpu().atan2(scalar())),
      MIX(Accepts, gpu().fmod(scalar())),
      MIX(Accepts, gpu().remainder(scalar())),
      MIX(Accepts, gpu().copysign(scalar())),
      MIX(Accepts, gpu().hypot(scalar())),
      MIX(Accepts, gpu().xlogy(scalar())),
      MIX(Accepts, gpu().logical_and(scalar())),
      MIX(Accepts, ids().cuda().bitwise_and(ids()[1])),
      MIX(Accepts, gpu().addcmul(gpu(), scalar())),
      MIX(Accepts, gpu().lerp(gpu(), scalar())),
      MIX(Accepts, at::where(mask()[0], gpu(), gpu())),
      MIX(Accepts, at::where(mask().cuda(), scalar(), scalar())),
      MIX(Accepts, gpu().fill_(scalar())),
      MIX(Accepts, gpu().masked_fill_(mask().cuda(), scalar())),
      MIX(Accepts, gpu().index_fill_(0, ids().cuda(), scalar())),
      MIX(Accepts, gpu().index_put_(list(ids().cuda()), scalar())),
      MIX(Accepts, at::where(mask().cuda(), second(scalar()), gpu())),
      MIX(Accepts, gpu().masked_fill_(mask().cuda(), second(scalar()))),
      MIX(Accepts, gpu().index_put_({second(ids())}, gpu())),
      MIX(Refuses, gpu() + cpu({1})),
      MIX(Refuses, gpu() + second(scalar())),
      MIX(Refuses, cpu() + gpu({})),
      MIX(Refuses, scalar().add_(gpu({}))),
      MIX(Refuses, gpu().clamp(scalar(), scalar())),
      MIX(Refuses, gpu().clamp_min(scalar())),
      MIX(Refuses, gpu().clamp_max(scalar())),
      MIX(Refuses, gpu().nextafter(scalar())),
      MIX(Refuses, gpu().logaddexp(scalar())),
      MIX(Refuses, gpu().logaddexp2(scalar())),
      MIX(Refuses, gpu().igamma(scalar())),
      MIX(Refuses, ids().cuda().gcd(ids()[1])),
      MIX(Refuses, at::sigmoid_backward(gpu(), scalar())),
      MIX(Refuses, at::threshold_backward(gpu(), scalar(), 0)),
      MIX(Refuses, gpu().addcdiv(gpu(), scalar())),
      MIX(Refuses, gpu().addcmul(scalar(), scalar())),
      MIX(Refuses, scalar().addmm(gpu({2, 2}), gpu({2, 2}))),
      MIX(Refuses, at::stack({gpu({}), scalar()})),
      MIX(Refuses, at::normal(gpu(), scalar())),
      MIX(Refuses, gpu().masked_fill_(mask()[0], 1)),
      MIX(Refuses, gpu().index_select(0, ids()[0])),
      MIX(Refuses, gpu().addcmul(scalar(), gpu())),
      MIX(Refuses, at::mse_loss(gpu({}), scalar())),
      MIX(Refuses, gpu().lerp(scalar(), gpu())),

      MIX(Accepts, gpu().index({ids()})),
      MIX(Accepts, gpu().index({mask()})),
      MIX(Accepts, gpu().index_put_({ids()}, gpu())),
      MIX(Accepts, cpu().index_put_({ids().cuda()}, cpu())),
      MIX(Accepts, cpu().index_put_(list(ids()), gpu({}))),
      MIX(Accepts, cpu().fill_(gpu({}))),
      MIX(Accepts, cpu().index({ids()[0].cuda()})),
      MIX(Accepts, gpu().index_put_({ids().cuda()}, cpu({1}))),
      MIX(Refuses, cpu().index({ids().cuda()})),
      MIX(Refuses, gpu().index({second(ids())})),
      MIX(Refuses, cpu().masked_fill_(mask(), gpu({}))),
      MIX(Refuses, gpu().index_put_({ids().cuda()}, cpu())),
      MIX(Refuses, gpu().index_select(0, ids())),
      MIX(Refuses, gpu().gather(0, ids())),
      MIX(Refuses, gpu().scatter(0, ids(), gpu())),
      MIX(Refuses, gpu().index_add(0, ids(), gpu())),
      MIX(Refuses, gpu().index_fill_(0, ids(), 1)),
      MIX(Refuses, gpu().take(ids())),
      MIX(Refuses, at::embedding(gpu({2, 2}), ids())),
      MIX(Refuses, gpu().masked_select(mask())),
      MIX(Refuses, gpu().masked_fill_(mask(), 1)),
      MIX(Refuses, gpu().repeat_interleave(ids())),

      MIX(Refuses, at::cat({gpu(), cpu({0})})),
      MIX(Refuses, gpu({2, 2}).mm(cpu({2, 2}))),
      MIX(Refuses, gpu().dot(cpu())),
      MIX(Refuses, gpu().equal(cpu())),
      MIX(Refuses, at::conv1d(cpu({1, 1, 2}), gpu({1, 1, 1}))),
      MIX(Refuses, at::layer_norm(gpu(), {2}, cpu(), cpu())),
      MIX(Refuses, at::batch_norm(gpu({2, 2}), cpu(), cpu(), {}, {}, true, 0.1, 1e-5, false)),
      MIX(Refuses, at::nll_loss(gpu({2, 2}), ids())),
      MIX(Refuses, at::nll_loss(gpu({2, 2}), ids().cuda(), cpu())),
      MIX(Refuses, at::mse_loss(gpu(), cpu())),
      MIX(Refuses, at::binary_cross_entropy(gpu(), cpu())),
      MIX(Refuses, at::searchsorted(gpu(), cpu())),
      MIX(Refuses, at::bucketize(gpu(), cpu())),
      MIX(Refuses, at::isin(gpu(), cpu())),
      MIX(Refuses, gpu().set_(cpu())),
      MIX(Refuses, add_into(cpu())),
      MIX(Accepts, gpu().copy_(second(cpu()))),
      MIX(Accepts, at::_foreach_copy_(one(gpu()), one(cpu()))),
      MIX(Accepts, cpu().type_as(gpu())),
      MIX(Accepts, cpu().expand_as(gpu()).view_as(gpu()).reshape_as(gpu())),
      MIX(Accepts, cpu().resize_as_(gpu())),
      MIX(Accepts, cpu().is_same_size(gpu())),
      MIX(Accepts, cpu().narrow(0, ids()[0].cuda(), 1)),
      MIX(Accepts, at::linspace(scalar(), gpu({}), 3)),
      MIX(Accepts, gpu().bernoulli_(cpu())),
      MIX(WantsCpu, at::_pack_padded_sequence(gpu({2, 2}), (2 - ids()).cuda(), false)),
      MIX(WantsCpu, gpu().tensor_split(ids().cuda())),
      MIX(WantsCpu, at::_foreach_addcmul_(one(gpu()), one(gpu()), one(gpu()), gpu({1}))),
      MIX(Accepts, at::ctc_loss(gpu({2, 2, 3}), ids() + 1, ids() * 0 + 2, (ids() * 0 + 1).cuda())),
      MIX(Refuses, at::_ctc_loss(gpu({2, 2, 3}), ids() + 1, ids() * 0 + 2, ids() * 0 + 1)),
      MIX(Accepts, at::_foreach_add_({gpu(), cpu()}, {gpu(), cpu()})),
      MIX(Refuses, at::_foreach_add_(one(gpu()), one(cpu()))),
      MIX(Accepts, at::_foreach_mul_(one(gpu()), scalar())),
      MIX(Accepts, adam(gpu({}), scalar())),
      MIX(Refuses, adam(scalar(), 0.1)),
  };
}

}  // namespace atguard::test
