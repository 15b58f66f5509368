#include "src/checked/malformed.h"

#include <ATen/Context.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include "src/checked/harmless.h"

namespace atguard {
namespace {

/// A call that writes to scratch memory, in which its arguments overlap as the original's do.
class ScratchCall final : public Call {
 public:
  ScratchCall(const Call& original, std::span<Arg> views)
      : Call(original.op, original.next, views), stack_(original.box()), views_(views) {
    for (const int target : op.written) {
      const Tensor& written = *original.args[target].tensor;
      const auto bytes = static_cast<int64_t>(written.storage().nbytes());
      // Left unset, so that a large table costs no more than the pages that the kernel touches.
      const Tensor memory = at::empty({bytes}, written.options().dtype(at::kByte));
      for (int i = 0; std::cmp_less(i, views.size()); ++i) {
        const Tensor* tensor = original.args[i].tensor;
        if (tensor == nullptr || !tensor->is_alias_of(written)) continue;
        const Tensor scratch = at::empty({0}, tensor->options())
                                   .set_(memory.storage(), tensor->storage_offset(),
                                         tensor->sizes(), tensor->strides());
        if (std::ranges::count(op.written, i) == 0) {
          stored_values(scratch).copy_(stored_values(*tensor));
        }
        // ATen tells one tensor that is given twice from two views of the same memory.
        const auto first = std::ranges::find_if(original.args, [&](const Arg& arg) {
          return arg.tensor != nullptr && arg.tensor->is_same(*tensor);
        });
        const auto earlier = first - original.args.begin();
        replace(i, earlier < i ? stack_[earlier].toTensor() : scratch);
      }
    }
  }

  /// No index into an empty dimension is harmless, so the table gets one slice there.
  void widen(const Call& original, Check& check) {
    const auto table = std::ranges::find(original.args, check.table, &Arg::tensor);
    const auto position = static_cast<int>(table - original.args.begin());
    at::DimVector sizes(args[position].tensor->sizes());
    for (int64_t dim = 0; dim < std::ssize(sizes); ++dim) {
      if (dim == check.limit.dim || check.limit.meaning == Meaning::Element) sizes[dim] = 1;
    }
    replace(position, at::zeros(sizes, check.table->options()));
    check.harmless = 0;
  }

  void run_stock() override {
    torch::jit::Stack stack = stack_;
    op.handle.redispatchBoxed(next, &stack);
  }
  torch::jit::Stack box() const override { return stack_; }

 private:
  void replace(int position, const Tensor& tensor) {
    stack_[position] = tensor;
    views_[position].tensor = &stack_[position].toTensor();
  }

  torch::jit::Stack stack_;
  std::span<Arg> views_;
};

bool indexes_nothing(const Check& check) {
  const Limit& limit = check.limit;
  return limit.size == 0 && check.table != nullptr && !check.table->is_quantized() &&
         (limit.meaning == Meaning::Element || (limit.meaning <= Meaning::Row && limit.dim >= 0));
}

/// As opposed to the want of memory, of a kernel or of a working device.
bool blames_the_call(const c10::Error& error) {
  const std::string& text = error.msg();
  return dynamic_cast<const c10::OutOfMemoryError*>(&error) == nullptr &&
         dynamic_cast<const c10::AcceleratorError*>(&error) == nullptr &&
         text.find("can't allocate memory") == std::string::npos &&
         !text.starts_with("Could not run") && !text.starts_with("atguard: ");
}

/// A program's own kernel must not see a call that the program never made.
bool runs_atens_kernel(const Call& call) {
  const bool cuda = std::ranges::any_of(
      call.args, [](const Arg& arg) { return arg.tensor != nullptr && arg.tensor->is_cuda(); });
  return call.op.handle.hasComputedKernelForDispatchKey(cuda ? c10::DispatchKey::CUDA
                                                             : c10::DispatchKey::CPU) &&
         !call.op.overrides.of_op_or_helpers(cuda);
}

}  // namespace

void raise_if_malformed(const Call& call, std::span<const Check> checks) {
  const auto hopeless = [&](const Check& check) {
    return !check.harmless && !indexes_nothing(check);
  };
  if (std::ranges::any_of(checks, hopeless) || !runs_atens_kernel(call)) return;
  // Harmless sparse indices repeat, which ATen refuses when it is asked to check invariants.
  if (call.op.is_sparse() && at::globalContext().checkSparseTensorInvariants() == true) return;
  const at::NoGradGuard unrecorded;
  try {
    std::vector<Arg> views(call.args.begin(), call.args.end());
    ScratchCall scratch{call, views};
    std::vector<Check> widened(checks.begin(), checks.end());
    for (Check& check : widened) {
      if (indexes_nothing(check)) scratch.widen(call, check);
    }
    run_harmless(scratch, widened, nullptr);
  } catch (const c10::Error& error) {
    if (blames_the_call(error)) throw;
  }
}

}  // namespace atguard
