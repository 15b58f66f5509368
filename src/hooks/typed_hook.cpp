#include "src/hooks/typed_hook.h"

#include <ATen/Operators.h>

#include <map>

#include "src/checked/run.h"
#include "src/diagnosis/devices.h"
#include "src/guard/settings.h"

namespace atguard {
namespace {

template <class T>
Arg view_of(const T& value) {
  Arg arg;
  if constexpr (std::is_same_v<T, Tensor>) {
    if (value.defined()) arg.tensor = &value;
  } else if constexpr (std::is_same_v<T, IndexList>) {
    arg.list = &value;
  } else if constexpr (std::is_same_v<T, at::Scalar>) {
    arg.scalar = &value;
  } else if constexpr (std::is_integral_v<T>) {
    arg.number = value;
  } else if constexpr (std::is_same_v<T, c10::SymInt>) {
    arg.number = value.maybe_as_int();
  } else if constexpr (requires { value.has_value(); }) {
    if (value.has_value()) return view_of(*value);
  }
  return arg;
}

/// Moves an op's results between its C++ return type and a Call.
template <class Return>
struct Results {
  static void store(Return&& value, Call& call) {
    std::apply([&](auto&... tensors) { (call.results.push_back(std::move(tensors)), ...); }, value);
  }
  static Return load(Call& call) {
    Return value;
    Tensor* result = call.results.begin();
    std::apply([&](auto&... tensors) { ((tensors = std::move(*result++)), ...); }, value);
    return value;
  }
};

template <>
struct Results<Tensor> {
  static void store(Tensor&& value, Call& call) { call.results.push_back(std::move(value)); }
  static Tensor load(Call& call) { return std::move(call.results.front()); }
};

template <>
struct Results<Tensor&> {
  static void store(Tensor& /*value*/, Call& /*call*/) {}
  static Tensor& load(Call& call) {
    return const_cast<Tensor&>(*call.args[call.op.written.front()].tensor);
  }
};

template <class Signature>
class TypedHook;

/// One instance of this template serves all ops of one signature.
template <class Return, class... Args>
class TypedHook<Return(Args...)> final {
 public:
  using Redispatch = Return (*)(c10::DispatchKeySet, Args...);

  TypedHook(const Op& op, Entry entry, Redispatch redispatch)
      : op_(op), entry_(entry), redispatch_(redispatch) {}

  Return operator()(c10::DispatchKeySet keys, Args... args) const {
    const c10::DispatchKeySet next = keys_after(op_, entry_, keys);
    try {
      if (op_.rule == nullptr || !checks_on()) return redispatch_(next, args...);
      const std::array<Arg, sizeof...(Args)> views{view_of(args)...};
      TypedCall call{*this, next, views, args...};
      run_checked(call);
      return Results<Return>::load(call);
    } catch (const c10::Error& error) {
      if (checks_on())
        explain_if_devices_differ(error, op_.name, op_.handle.schema(), box(args...));
      throw;
    }
  }

 private:
  [[gnu::cold]] static torch::jit::Stack box(const Args&... args) { return {c10::IValue{args}...}; }

  class TypedCall final : public Call {
   public:
    TypedCall(const TypedHook& hook, c10::DispatchKeySet next, std::span<const Arg> views,
              Args&... args)
        : Call(hook.op_, next, views), redispatch_(hook.redispatch_), args_(args...) {}

    void run_stock() override {
      Results<Return>::store(
          std::apply([&](Args&... args) -> Return { return redispatch_(next, args...); }, args_),
          *this);
    }
    torch::jit::Stack box() const override { return std::apply(TypedHook::box, args_); }

   private:
    Redispatch redispatch_;
    std::tuple<Args&...> args_;
  };

  const Op& op_;
  Entry entry_;
  Redispatch redispatch_;
};

template <class AtenOp>
torch::CppFunction make_hook(const Op& op, Entry entry) {
  return torch::CppFunction{TypedHook<typename AtenOp::schema>{op, entry, &AtenOp::redispatch}};
}

using Makers = std::map<std::pair<std::string, std::string>, decltype(&make_hook<at::_ops::mm>)>;

template <class... AtenOps>
Makers makers_of() {
  return {{{AtenOps::name, AtenOps::overload_name}, &make_hook<AtenOps>}...};
}

// No op here has a rule that reads a list of integers or a string, which view_of() leaves out.
Makers makers() {
  using namespace at::_ops;
  // clang-format off
  return makers_of<
      index_Tensor, index_select, gather, take, take_along_dim, embedding,
      index_put, index_put_, _index_put_impl_, put, put_,
      scatter_src, scatter__src, scatter_value, scatter__value, scatter_add, scatter_add_,
      scatter_reduce_two, scatter_reduce__two, index_add, index_add_, index_copy, index_copy_,
      index_fill_int_Scalar, index_fill__int_Scalar, masked_scatter_, one_hot,
      embedding_dense_backward, _embedding_bag, _embedding_bag_forward_only,
      cross_entropy_loss, nll_loss_nd, nll_loss_forward, nll_loss_backward, binary_cross_entropy,
      nll_loss2d_forward, nll_loss2d_backward, masked_scatter, repeat_interleave_Tensor,
      adaptive_max_pool2d_backward, adaptive_max_pool3d_backward, max_pool3d_with_indices_backward,
      fractional_max_pool2d_backward, fractional_max_pool3d_backward,
      multi_margin_loss, multinomial, bernoulli, bernoulli__Tensor, poisson,

      add_Tensor, add__Tensor, sub_Tensor, sub__Tensor, mul_Tensor, mul__Tensor, div_Tensor,
      div__Tensor, addcmul_, addcdiv_, lerp__Scalar, fill__Tensor, mm, bmm, addmm,
      eq_Tensor, ne_Tensor, lt_Tensor, le_Tensor, gt_Tensor, ge_Tensor, maximum, minimum, where_self,
      masked_fill_Scalar, masked_fill__Scalar, threshold_backward, sigmoid_backward, tanh_backward,
      add_out, mul_out, div_out>();
  // clang-format on
}

}  // namespace

std::optional<torch::CppFunction> typed_hook(const Op& op, Entry entry) {
  static const Makers kMakers = makers();
  const c10::OperatorName& name = op.handle.operator_name();
  const auto found = kMakers.find({name.name, name.overload_name});
  if (found == kMakers.end()) return std::nullopt;
  return found->second(op, entry);
}

}  // namespace atguard
