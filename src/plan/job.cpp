#include "src/plan/job.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>

#include "src/plan/huge_pages.h"
#include "src/rules/call.h"

namespace atguard {
namespace {

/// Has ATen's kernel go over the same elements with terms that change no number.
void add_nothing(const Call& call) {
  const int position =
      std::max({call.position("src"), call.position("source"), call.position("values")});
  const Tensor& terms = *call.args[position].tensor;
  const auto span =
      static_cast<int64_t>(at::detail::computeStorageNbytes(terms.sizes(), terms.strides(), 1));
  torch::jit::Stack stack = call.box();
  stack[position] =
      at::full({span}, -0.0, terms.options()).as_strided(terms.sizes(), terms.strides());
  call.op.handle.redispatchBoxed(call.next, &stack);
}

}  // namespace

at::Tensor allocate(at::IntArrayRef sizes, const at::Tensor& like) {
  return like.is_cpu() ? allocate_on_cpu(sizes, like.scalar_type())
                       : at::empty(sizes, like.options());
}

at::Tensor allocate_on_cpu(at::IntArrayRef sizes, at::ScalarType dtype) {
  at::Tensor tensor{at::detail::empty_cpu(sizes, dtype)};
  advise_huge_pages(writable(tensor), tensor.nbytes());
  return tensor;
}

void deliver(Call& call, Job& job) {
  if (job.doubtful || job.abandoned) [[unlikely]] {
    const bool would_add_twice = job.plan.action == Action::Add && !job.abandoned && !job.fresh &&
                                 job.initial == nullptr && !job.identity;
    if (!would_add_twice) return call.run_stock();
    add_nothing(call);
  }
  call.results.push_back(std::move(job.result));
}

}  // namespace atguard
