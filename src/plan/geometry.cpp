#include "src/plan/geometry.h"

#include <ATen/Parallel.h>

#include <numeric>

#include "src/plan/stride_order.h"
#include "src/rules/demands.h"

namespace atguard {
namespace {

/// Whether no two elements share an address, as in any slice of a dense tensor.
bool elements_are_apart(const Tensor& tensor) {
  c10::SmallVector<std::pair<int64_t, int64_t>, 6> dims;
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.size(dim) > 1) dims.emplace_back(tensor.stride(dim), tensor.size(dim));
  }
  std::ranges::sort(dims);
  int64_t reach = 0;
  for (const auto& [stride, size] : dims) {
    if (stride <= reach) return false;
    reach += stride * (size - 1);
  }
  return true;
}

}  // namespace

void Geometry::append(int64_t size, int64_t table_stride) {
  sizes_.push_back(size);
  table_strides_.push_back(table_stride);
  index_strides_.append(checks_.size(), 0);
}

bool Geometry::append_indices() {
  int64_t rank = 0;
  for (const Check& check : checks_) rank = std::max(rank, check.values.dim());
  for (int64_t from_end = rank; from_end > 0; --from_end) {
    int64_t size = 1;
    for (const Check& check : checks_) {
      const int64_t dim = check.values.dim() - from_end;
      const int64_t own = dim < 0 ? 1 : check.values.sizes()[dim];
      if (own != 1 && size != 1 && own != size) return false;
      size = std::max(size, own);
      index_strides_.push_back(own == 1 ? 0 : check.values.strides()[dim]);
    }
    sizes_.push_back(size);
    table_strides_.push_back(0);
  }
  return true;
}

bool Geometry::subscripts() {
  // Adjacent indices stay where they are. Otherwise their dimensions move to the front.
  const int64_t first = checks_.front().limit.dim;
  const bool adjacent = std::cmp_equal(checks_.back().limit.dim - first + 1, checks_.size());
  if (!adjacent && !append_indices()) return false;
  const Check* next = checks_.begin();
  for (int64_t dim = 0; dim < table_.dim(); ++dim) {
    if (next == checks_.end() || next->limit.dim != dim) {
      append(table_.sizes()[dim], table_.strides()[dim]);
      continue;
    }
    if (adjacent && dim == first && !append_indices()) return false;
    ++next;
  }
  return true;
}

bool Geometry::elements(bool broadcasts) {
  const Tensor& index = checks_.front().values;
  if (index.dim() != table_.dim()) return false;
  for (int64_t dim = 0; dim < table_.dim(); ++dim) {
    const int64_t wanted = index.sizes()[dim];
    const int64_t available = table_.sizes()[dim];
    const int64_t stride = table_.strides()[dim];
    if (dim == checks_.front().limit.dim || (broadcasts && available == 1)) {
      append(wanted, 0);
    } else if (broadcasts ? wanted == 1 || wanted == available : wanted <= available) {
      append(broadcasts ? available : wanted, stride);
    } else {
      return false;
    }
    if (wanted != 1) index_strides_.back() = index.strides()[dim];
  }
  return true;
}

bool Geometry::flat() { return table_.is_contiguous() && append_indices(); }

bool Geometry::row_major() const {
  // ATen sorts the result's dimensions by its inputs' strides, those of length 1 included.
  const auto falling = [](const Tensor& tensor) {
    int64_t inner = 0;
    for (int64_t dim = tensor.dim(); dim-- > 0;) {
      const int64_t stride = tensor.strides()[dim];
      if (stride == 0) continue;
      if (stride < inner) return false;
      inner = stride * tensor.sizes()[dim];
    }
    return true;
  };
  return falling(table_) &&
         std::ranges::all_of(checks_, [&](const Check& check) { return falling(check.values); });
}

at::DimVector Geometry::permuted_strides() const {
  // ATen's choice also hangs on the strides that it invents for dimensions of length 1, and on a
  // GPU on the copies that it makes of the indices.
  if (!table_.is_cpu() || std::ranges::count(sizes_, 1) > 0) return {};

  // As in TensorIterator, the first input that moves along both dimensions orders them.
  const auto compare = [&](int64_t a, int64_t b) {
    for (size_t input = 0; input <= checks_.size(); ++input) {
      const auto stride = [&](int64_t dim) {
        return input == 0 ? table_strides_[dim] : index_strides_[dim * checks_.size() + input - 1];
      };
      if (stride(a) == 0 || stride(b) == 0) continue;
      if (stride(a) != stride(b)) return stride(a) <=> stride(b);
      if (sizes_[a] > sizes_[b]) return std::strong_ordering::greater;
    }
    return std::strong_ordering::equal;
  };
  at::DimVector order(sizes_.size());
  std::iota(order.rbegin(), order.rend(), 0);
  for (size_t next = 1; next < order.size(); ++next) {
    for (size_t moving = next, other = next; other-- > 0;) {
      const std::strong_ordering outcome = compare(order[other], order[moving]);
      if (std::is_lt(outcome)) break;
      if (std::is_gt(outcome)) std::swap(order[other], order[std::exchange(moving, other)]);
    }
  }
  at::DimVector strides{sizes_};
  int64_t span = 1;
  for (const int64_t dim : order) strides[dim] = std::exchange(span, span * sizes_[dim]);
  return strides;
}

bool Geometry::lay_out(Action action, at::IntArrayRef dense_strides, Plan& plan) const {
  plan.start(action, table_);
  for (const Check& check : checks_) {
    const Limit& limit = check.limit;
    plan.add_index(check.values, limit.range.low, limit.size,
                   limit.dim < 0 ? 1 : table_.strides()[limit.dim]);
  }
  for (size_t dim = sizes_.size(); dim-- > 0;) {
    if (!plan.add_dim(sizes_[dim], dense_strides[dim], table_strides_[dim],
                      &index_strides_[dim * checks_.size()])) {
      return false;
    }
  }
  if (plan.rank > 1) put_in_stride_order(plan, table_.is_cpu());
  // The CPU kernels give a row to one thread, whereas ATen shares a huge one out.
  constexpr int64_t kHugeRow = 128 << 10;
  return !table_.is_cpu() || plan.row_bytes <= kHugeRow || plan.rows() >= at::get_num_threads();
}

bool plain_bytes(const Call& call, const Checks& checks, const Tensor& table) {
  switch (table.scalar_type()) {
#define ATGUARD_CASE(type, name) case at::ScalarType::name:
    AT_FORALL_SCALAR_TYPES_AND3(Bool, Half, BFloat16, ATGUARD_CASE)
    AT_FORALL_COMPLEX_TYPES(ATGUARD_CASE)
#undef ATGUARD_CASE
    break;
    default:
      return false;
  }
  if (table.dim() == 0 || table.numel() == 0 || checks.size() > kernels::kMaxOperands) return false;
  // A mask in the list has no check, and entries beyond the last dimension are an error.
  if (const IndexList* list = call.arg("indices").list) {
    if (std::cmp_greater(list->size(), table.dim())) return false;
    size_t given = 0;
    for (const at::OptionalTensorRef index : at::IOptTensorListRef{*list}) {
      given += index.has_value() ? 1 : 0;
    }
    if (given != checks.size()) return false;
  }
  return std::ranges::all_of(
      checks, [&](const Check& check) { return check.values.device() == table.device(); });
}

bool may_write(const Call& call, const Checks& checks, const Tensor& target) {
  // Unlike is_alias_of(), this calls nothing.
  const auto memory = [](const Tensor& tensor) {
    return tensor.unsafeGetTensorImpl()->unsafe_storage().data();
  };
  const auto aliases = [&, written = memory(target)](const Tensor* tensor) {
    return tensor != nullptr && memory(*tensor) == written;
  };
  const bool apart =
      target.is_non_overlapping_and_dense() || (target.is_cpu() && elements_are_apart(target));
  return apart && std::ranges::count_if(call.args, aliases, &Arg::tensor) == 1 &&
         std::ranges::none_of(checks, [&](const Check& check) { return aliases(&check.values); });
}

bool can_be_out(const Call& call, const Checks& checks, const Tensor& out, at::IntArrayRef sizes) {
  const Tensor& table = *checks.front().table;
  return out.sizes() == sizes && out.dtype() == table.dtype() && out.device() == table.device() &&
         may_write(call, checks, out);
}

}  // namespace atguard
