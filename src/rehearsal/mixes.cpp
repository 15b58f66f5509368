#include "src/rehearsal/mixes.h"

#include "src/rehearsal/streams.h"
#include "src/support/tensors_in.h"

namespace atguard::rehearsal {
namespace {

using Leave = MixRule::Leave;

struct Allowance {
  /// Both lists have a space on each side of a name. In-place forms need no entry.
  std::string_view ops;
  std::string_view arguments;
  Leave leave;
};

// Whatever is not listed must be on one GPU.
constexpr Allowance kAllowances[] = {
    {" add sub rsub mul div floor_divide fmod remainder pow eq ne lt le gt ge maximum minimum fmax "
     "fmin atan2 copysign hypot xlogy special_xlog1py special_zeta heaviside bitwise_and "
     "bitwise_or "
     "bitwise_xor bitwise_left_shift bitwise_right_shift __lshift __rshift __ilshift __irshift "
     "logical_and logical_or logical_xor ",
     " self other exponent values ", Leave::OneScalar},
    {" addcmul ", " tensor2 ", Leave::OneScalar},
    {" lerp ", " weight ", Leave::OneScalar},
    {" where ", " condition self other ", Leave::Scalar},
    {" masked_fill index_fill ", " value ", Leave::Scalar},
    {" _fused_adam _fused_adamw _fused_sgd _fused_adagrad ", " lr ", Leave::Scalar},
    {" fill _index_put_impl ", " value values ", Leave::Value},
    {" index ", " indices ", Leave::Host},
    {" _index_put_impl ", " indices ", Leave::HostOrFetched},
    {" copy bernoulli is_set_to ", " src p tensor ", Leave::Anywhere},
};

Leave leave_of(const c10::FunctionSchema& schema, const c10::Argument& argument) {
  if (argument.alias_info() != nullptr && argument.alias_info()->isWrite()) return Leave::None;
  std::string op = schema.name().substr(schema.name().find("::") + 2);
  op = c10::str(' ', op.substr(0, op.find_last_not_of('_') + 1), ' ');
  for (const auto& [ops, arguments, leave] : kAllowances) {
    if (ops.find(op) != std::string_view::npos &&
        arguments.find(c10::str(' ', argument.name(), ' ')) != std::string_view::npos) {
      return leave;
    }
  }
  return Leave::None;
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
    leaves_.push_back(leave_of(schema, argument));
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
      places, [&](const Placed& at) { return leaves_[at.argument] == Leave::None; });
  if (home == places.end()) home = gpu;
  int scalars = 0;
  for (const auto& [argument, device, zero_dim] : places) {
    if (device == home->device) continue;
    const Leave leave = leaves_[argument];
    const bool scalar = zero_dim && device.is_cpu();
    const bool allowed = leave == Leave::Anywhere || (leave == Leave::Value && zero_dim) ||
                         (leave == Leave::Scalar && scalar) ||
                         (leave == Leave::OneScalar && scalar && ++scalars == 1) ||
                         (leave >= Leave::Host && device.is_cpu()) ||
                         (leave == Leave::HostOrFetched && home->device.is_cpu());
    TORCH_CHECK(allowed, "Expected all tensors to be on the same device, but ", schema_.name(),
                " got ", schema_.arguments()[home->argument].name(), " on ", home->device, " and ",
                schema_.arguments()[argument].name(), " on ", device);
  }
  return gpu->device.index();
}

}  // namespace atguard::rehearsal
