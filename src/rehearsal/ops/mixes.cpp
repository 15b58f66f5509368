#include "src/rehearsal/ops/mixes.h"

#include "src/rehearsal/ops/gpus.h"
#include "src/support/tensors_in.h"

namespace atguard::rehearsal {
namespace {

using Freedom = MixRule::Freedom;

struct Allowance {
  /// Both lists have a space on each side of a name. In-place forms need no entry.
  std::string_view ops;
  std::string_view arguments;
  Freedom freedom;
};

// Whatever is not listed must be on one GPU.
constexpr Allowance kAllowances[] = {
    {" add sub rsub mul div floor_divide fmod remainder pow eq ne lt le gt ge maximum minimum fmax "
     "fmin atan2 copysign hypot xlogy special_xlog1py special_zeta heaviside bitwise_and "
     "bitwise_or "
     "bitwise_xor bitwise_left_shift bitwise_right_shift __lshift __rshift __ilshift __irshift "
     "logical_and logical_or logical_xor ",
     " self other exponent values ", Freedom::OneScalar},
    {" special_chebyshev_polynomial_t special_chebyshev_polynomial_u "
     "special_chebyshev_polynomial_v special_chebyshev_polynomial_w "
     "special_shifted_chebyshev_polynomial_t special_shifted_chebyshev_polynomial_u "
     "special_shifted_chebyshev_polynomial_v special_shifted_chebyshev_polynomial_w "
     "special_hermite_polynomial_h special_hermite_polynomial_he special_laguerre_polynomial_l "
     "special_legendre_polynomial_p ",
     " x n ", Freedom::OneScalar},
    {" addcmul ", " tensor2 ", Freedom::OneScalar},
    {" lerp ", " weight ", Freedom::OneScalar},
    {" where ", " condition self other ", Freedom::Value},
    {" masked_fill ", " value ", Freedom::ValueForGpu},
    {" _fused_adam _fused_adamw _fused_sgd _fused_adagrad ", " lr ", Freedom::Scalar},
    {" fill index_fill _index_put_impl ", " value values ", Freedom::Value},
    {" index ", " indices ", Freedom::Host},
    {" copy bernoulli is_set_to _index_put_impl ", " src p tensor indices ", Freedom::Anywhere},
};

Freedom freedom_of(const c10::FunctionSchema& schema, const c10::Argument& argument) {
  if (argument.alias_info() != nullptr && argument.alias_info()->isWrite()) return Freedom::None;
  std::string op = schema.name().substr(schema.name().find("::") + 2);
  op = c10::str(' ', op.substr(0, op.find_last_not_of('_') + 1), ' ');
  for (const auto& [ops, arguments, freedom] : kAllowances) {
    if (ops.find(op) != std::string_view::npos &&
        arguments.find(c10::str(' ', argument.name(), ' ')) != std::string_view::npos) {
      return freedom;
    }
  }
  return Freedom::None;
}

struct Placed {
  size_t argument;
  c10::Device device;
  bool zero_dim;
};

c10::SmallVector<Placed, 8> places_of(c10::ArrayRef<c10::IValue> arguments) {
  c10::SmallVector<Placed, 8> places;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].isStorage()) places.push_back({i, arguments[i].toStorage().device(), false});
    for_each_tensor(arguments[i], [&](const at::Tensor& tensor, int /*item*/) {
      // ATen wraps a number only for an op that takes it.
      if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) return;
      places.push_back({i, tensor.device(), tensor.dim() == 0});
    });
  }
  return places;
}

}  // namespace

MixRule::MixRule(const c10::FunctionSchema& schema) : schema_(schema) {
  for (const c10::Argument& argument : schema.arguments())
    freedoms_.push_back(freedom_of(schema, argument));
}

c10::DeviceIndex MixRule::judge(c10::ArrayRef<c10::IValue> arguments) const {
  const auto places = places_of(arguments);
  const auto gpu =
      std::ranges::find_if(places, [](const Placed& at) { return at.device.is_cuda(); });
  if (gpu == places.end()) {
    const auto named = std::ranges::find_if(arguments, &c10::IValue::isDevice);
    TORCH_CHECK(places.empty() || named != arguments.end(), schema_.name(),
                ": expected a 'cpu' device type for the generator, but found 'cuda'");
    return valid_gpu(named == arguments.end() ? c10::DeviceIndex{-1} : named->toDevice().index());
  }

  // The op runs where its first tensor is that has to be there.
  auto home = std::ranges::find_if(
      places, [&](const Placed& at) { return freedoms_[at.argument] == Freedom::None; });
  if (home == places.end()) home = gpu;
  int scalars = 0;
  for (const auto& [argument, device, zero_dim] : places) {
    if (device == home->device) continue;
    const Freedom freedom = freedoms_[argument];
    const bool scalar = zero_dim && device.is_cpu();
    const bool allowed = freedom == Freedom::Anywhere || (freedom == Freedom::Value && zero_dim) ||
                         (freedom == Freedom::Scalar && scalar) ||
                         (freedom == Freedom::OneScalar && scalar && ++scalars == 1) ||
                         (freedom == Freedom::Host && device.is_cpu()) ||
                         (freedom == Freedom::ValueForGpu && zero_dim && home->device.is_cuda());
    TORCH_CHECK(allowed, "Expected all tensors to be on the same device, but ", schema_.name(),
                " got ", schema_.arguments()[home->argument].name(), " on ", home->device, " and ",
                schema_.arguments()[argument].name(), " on ", device);
  }
  return gpu->device.index();
}

}  // namespace atguard::rehearsal
