// With WRONG=n, the nth mix-up replaces its twin and must not compile. Without it, all compiles.
#include <atguard/call.h>
#include <atguard/module_on.h>
#include <atguard/ops/gather.h>
#include <atguard/ops/index.h>

#ifndef WRONG
#define WRONG 0
#endif

using atguard::Accel, atguard::Cpu, atguard::Cuda, atguard::TensorOn;

/// The right device type, or in case `kCase` the wrong one.
template <int kCase, class Right, class Wrong>
using On = TensorOn<std::conditional_t<kCase == WRONG, Wrong, Right>>;

at::Tensor join(const at::Tensor& left, const at::Tensor& right);

struct Layer {
  void to(c10::Device device);
  at::Tensor forward(const at::Tensor& input);
};

void mix(const TensorOn<Cuda>& gpu, atguard::ModuleOn<Cuda, Layer*>& layer) {
  auto sum = gpu + On<1, Cuda, Cpu>{};
  sum *= On<2, Cuda, Cpu>{};
  TensorOn<Accel>{} - On<3, Accel, Cpu>{};
  sum = On<4, Cuda, Cpu>{};
  atguard::gather(gpu, 0, On<5, Cuda, Cpu>{});
  atguard::index(gpu, {at::indexing::Slice{}, On<6, Cuda, Cpu>{}});
  atguard::call(join, gpu, On<7, Cuda, Cpu>{});
  layer(On<8, Cuda, Cpu>{});
  layer(std::conditional_t<WRONG == 9, at::Tensor, TensorOn<Cuda>>{});
  On<10, Cpu, Cuda>{}.data_ptr<float>();
  const On<11, Cpu, Accel> host;
  host.accessor<float, 1>();
#if WRONG == 12
  gpu.to<Cuda>();
#else
  sum = gpu.to<Cuda>();
#endif
}

/// An entry that has one meaning, or in case `kCase` a bare None.
template <int kCase>
std::conditional_t<kCase == WRONG, std::nullopt_t, at::indexing::TensorIndex> none() {
  return at::indexing::None;
}

void subscript(const at::Tensor& x, const at::Tensor& i) {
  atguard::index(x, {none<13>(), i});
  atguard::index_put_(x, {i, none<14>()}, x);
  atguard::index_put_(x, {none<15>(), i}, 1);
}
