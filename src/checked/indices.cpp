#include "src/checked/indices.h"

#include <ATen/ops/_lazy_clone.h>
#include <atguard/indices.h>
#include <c10/core/impl/COW.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <unordered_map>

#include "src/checked/verdicts.h"
#include "src/rules/demands.h"
#include "src/support/process_wide.h"

namespace atguard {
namespace {

/// The memory of an Indices. Its tensor only borrows it, under a copy-on-write mark. The mark
/// follows views and what autograd saves, and goes when anything asks for a pointer to write to.
struct Lent {
  /// Has the allocator's own deleter, without which it would not keep track of streams.
  c10::Storage owner;
  /// The values lie in [0, size).
  std::optional<int64_t> size;
};

using Loans = ProcessWide<std::unordered_map<const void*, Lent>>;

void give_back(void* address) {
  // Freed after the lock has been released.
  const auto loan = Loans{}->extract(address);
}

std::optional<Lent> loan_of(const Tensor& tensor) {
  const Loans loans;
  const auto found = loans->find(tensor.storage().data_ptr().get());
  return found == loans->end() ? std::nullopt : std::optional{found->second};
}

void keep_for(const Lent& loan, c10::Stream stream) {
  c10::impl::VirtualGuardImpl{stream.device_type()}.recordDataPtrOnStream(loan.owner.data_ptr(),
                                                                          stream);
}

void require_below(std::string_view op, const Tensor& index, int64_t size, Site site) {
  TORCH_CHECK_TYPE(index.defined() && is_index_type(index) && index.layout() == at::kStrided,
                   "atguard: ", op, " takes a dense int32 or int64 tensor");
  TORCH_CHECK_VALUE(size >= 0, "atguard: ", op, " takes a size of at least 0, not ", size);
  TORCH_CHECK_NOT_IMPLEMENTED(index.is_cpu() || index.is_cuda(), "atguard: ", op,
                              " cannot read a tensor on ", index.device());
  if (index.numel() == 0) return;
  const detail::Scope scope{site};
  Check check{index.resolve_neg(), below(Meaning::Size, size)};
  check.argument = "index";
  if (const auto failure = await_verdict(op, {&check, 1})) diagnose(*failure).raise();
}

}  // namespace

void check_indices(const Tensor& index, int64_t size, Site site) {
  require_below("check_indices", index, size, site);
}

Indices::Indices(const Tensor& index, int64_t size, Site site) {
  // It is the copy that is checked, since another thread may be changing the original.
  if (index.defined() && index.layout() == at::kStrided) {
    values_ = stored_values(index).clone().expand(index.sizes());
  }
  require_below("Indices", values_, size, site);
  if (values_.numel() == 0) return;

  const c10::Storage owner = values_.storage();
  void* const address = owner.mutable_data();
  values_.unsafeGetTensorImpl()->set_storage_keep_dtype(
      {c10::Storage::use_byte_size_t{}, owner.sym_nbytes(),
       c10::DataPtr{address, address, &give_back, owner.device()}, owner.allocator(),
       /*resizable=*/true});
  at::_lazy_clone(values_);
  Loans{}->emplace(address, Lent{owner, size});
}

bool belongs_to_indices(const Check& check) {
  if (!c10::impl::cow::is_cow_data_ptr(check.values.storage().data_ptr())) return false;
  const std::optional<Lent> loan = loan_of(check.values);
  if (!loan) return false;
  // Its user cannot reach the tensor, to call record_stream.
  if (const c10::Device device = check.values.device(); !device.is_cpu()) {
    keep_for(*loan, c10::impl::VirtualGuardImpl{device.type()}.getStream(device));
  }
  const Limit& limit = check.limit;
  return loan->size && limit.order == Order::Any && limit.range.low <= 0 &&
         limit.range.high >= *loan->size - 1;
}

void record_stream_if_lent(const Tensor& tensor, c10::Stream stream) {
  if (!tensor.has_storage() || !tensor.is_cuda()) return;
  if (const std::optional<Lent> loan = loan_of(tensor)) keep_for(*loan, stream);
}

void distrust_if_lent(const Tensor& tensor) {
  if (!tensor.has_storage()) return;
  const Loans loans;
  if (const auto found = loans->find(tensor.storage().data_ptr().get()); found != loans->end()) {
    found->second.size.reset();
  }
}

}  // namespace atguard
