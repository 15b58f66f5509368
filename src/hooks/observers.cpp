#include "src/hooks/observers.h"

#include <ATen/Operators.h>

#include "src/checked/deferred.h"
#include "src/checked/indices.h"
#include "src/hooks/boxed_hook.h"

namespace atguard {
namespace {

c10::DispatchKeySet below(c10::DispatchKeySet keys) { return keys & kBackends; }

// A value that the host has read comes after the summary of any call that it depends on.

at::Scalar observe_item(c10::DispatchKeySet keys, const Tensor& self) {
  at::Scalar value = at::_ops::_local_scalar_dense::redispatch(below(keys), self);
  if (self.is_cuda()) deliver_errors_after_read();
  return value;
}

Tensor& observe_copy(c10::DispatchKeySet keys, Tensor& self, const Tensor& source,
                     bool non_blocking) {
  at::_ops::copy_::redispatch(below(keys), self, source, non_blocking);
  if (source.is_cuda() && self.is_cpu()) deliver_errors_after_read();
  return self;
}

void observe_record_stream(c10::DispatchKeySet keys, Tensor& self, c10::Stream stream) {
  at::_ops::record_stream::redispatch(below(keys), self, stream);
  record_stream_if_lent(self, stream);
}

/// It would put back the mark that a write has removed.
Tensor observe_lazy_clone(c10::DispatchKeySet keys, const Tensor& self) {
  distrust_if_lent(self);
  return at::_ops::_lazy_clone::redispatch(below(keys), self);
}

}  // namespace

void install_observers() {
  // Never destroyed: other threads may dispatch while the process exits.
  static auto* const library = new torch::Library{
      torch::Library::IMPL, "aten", c10::DispatchKey::BackendSelect, __FILE__, __LINE__};
  library->impl("_local_scalar_dense", TORCH_FN(observe_item));
  library->impl("copy_", TORCH_FN(observe_copy));
  library->impl("record_stream", TORCH_FN(observe_record_stream));
  library->impl("_lazy_clone", TORCH_FN(observe_lazy_clone));
}

}  // namespace atguard
