#include <atguard/indices.h>

#include "src/checked/verdicts.h"
#include "src/rules/demands.h"

namespace atguard {
namespace {

/// Takes the place of a storage's own context. The mark so follows views and what autograd saves.
struct Checked {
  c10::DataPtr memory;
  int64_t size;

  static void release(void* self) { delete static_cast<Checked*>(self); }
};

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
  c10::DataPtr& data = values_.storage().unsafeGetStorageImpl()->mutable_data_ptr();
  void* const address = data.get();
  const c10::Device device = data.device();
  auto* const mark = new Checked{std::move(data), size};
  data = c10::DataPtr{address, mark, &Checked::release, device};
}

bool already_checked(const Check& check) {
  const auto* mark = check.values.storage().data_ptr().cast_context<Checked>(&Checked::release);
  const Limit& limit = check.limit;
  return mark != nullptr && limit.order == Order::Any && limit.range.low <= 0 &&
         limit.range.high >= mark->size - 1;
}

}  // namespace atguard
