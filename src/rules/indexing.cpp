// The ops that read or write where an index tensor points.
#include <ATen/ExpandUtils.h>
#include <ATen/ops/count_nonzero.h>

#include "src/cpu/isa.h"
#include "src/rules/legal.h"

namespace atguard::legal {
namespace {

bool is_mask(const Tensor& index) {
  return index.scalar_type() == at::kBool || index.scalar_type() == at::kByte;
}

/// Whether some dimension other than `dim` is empty.
bool slices_are_empty(const Tensor& tensor, int64_t dim) {
  for (int64_t other = 0; tensor.numel() == 0 && other < tensor.dim(); ++other) {
    if (other != dim && tensor.size(other) == 0) return true;
  }
  return false;
}

/// An index of length 1 broadcasts to nothing against a mask that selects nothing. ATen waits for
/// the device to count a mask in any case.
bool a_mask_is_blank(const IndexList& indices) {
  return std::ranges::any_of(indices.vec(), [](const std::optional<Tensor>& index) {
    return index && index->defined() && is_mask(*index) && !index->any().item<bool>();
  });
}

void demand_subscripts(Demands& demands) {
  const Tensor& self = demands.call.tensor("self");
  const IndexList& indices = *demands.call.arg("indices").list;
  bool nothing_indexed = false;
  bool masked = false;
  int64_t dim = 0;
  for (int item = 0; std::cmp_less(item, indices.size()) && dim < self.dim(); ++item) {
    const std::optional<Tensor> index = indices.get(item);
    if (!index || !index->defined()) {
      nothing_indexed |= self.size(dim++) == 0;
      continue;
    }
    nothing_indexed |= index->numel() == 0;
    if (is_mask(*index)) {
      masked = true;
      dim += index->dim();
      continue;
    }
    if (!is_index_type(*index)) return demands.checks.clear();
    const Limit limit = with_index_error(demands.wrapping(Meaning::Dimension, self.size(dim), dim));
    if (Check* check = demands.derived("indices", *index, limit)) check->item = item;
    ++dim;
  }
  for (; dim < self.dim(); ++dim) nothing_indexed |= self.size(dim) == 0;

  if (masked && !demands.checks.empty()) {
    nothing_indexed |= extent(demands.checks[0].values, -1) == 1 && a_mask_is_blank(indices);
  }
  if (nothing_indexed) demands.checks.clear();
}

// Whether stock ATen raises IndexError for an index along `dim`, which depends on the kernel that
// it picks on the CPU.
bool never(const Call& /*call*/, const Tensor& /*self*/, int64_t /*dim*/) { return false; }
bool unless_empty(const Call& /*call*/, const Tensor& self, int64_t /*dim*/) {
  return self.numel() != 0;
}

bool as_index_select(const Call& call, const Tensor& self, int64_t dim) {
  if (self.dim() <= 1) return true;
  if (dim != 1 || self.numel() == 0) return self.numel() != 0;
  const Tensor* out = call.find("out");
  return out != nullptr && !out->is_contiguous();
}

bool as_index_reduce(const Call& call, const Tensor& self, int64_t /*dim*/) {
  return self.numel() != 0 || call.number("include_self") != 0;
}

bool as_index_add(const Call& call, const Tensor& self, int64_t dim) {
  if (self.dim() <= 1) return true;
  const bool scatters =
      (dim == 0 || dim == self.dim() - 1) && call.tensor("index").scalar_type() == at::kLong &&
      self.scalar_type() != at::kComplexHalf && call.arg("alpha").scalar->equal(1);
  return !scatters && self.numel() != 0;
}

template <auto kRaisesIndexError, bool kEvenIfEmpty, bool kWraps = false>
void demand_along_dim(Demands& demands) {
  const Tensor& self = demands.call.tensor("self");
  const std::optional<int64_t> dim = wrapped_dim(self, demands.call.number("dim"));
  if (!dim || (!kEvenIfEmpty && slices_are_empty(self, *dim))) return;
  const int64_t size = extent(self, *dim);
  const Limit limit = kWraps ? demands.wrapping(Meaning::Dimension, size, *dim)
                             : below(Meaning::Dimension, size, *dim);
  demands.integers("index", with_index_error(limit, kRaisesIndexError(demands.call, self, *dim)));
}

void demand_flat(Demands& demands) {
  const int64_t count = demands.call.tensor("self").numel();
  demands.integers("index", with_index_error(demands.wrapping(Meaning::Element, count)));
}

void demand_broadcast_along(Demands& demands) {
  const Tensor& self = demands.call.tensor("self");
  const std::optional<int64_t> given = demands.call.arg("dim").number;
  if (!given) {
    demands.integers("indices", below(Meaning::Element, self.numel()));
  } else if (const auto dim = wrapped_dim(self, *given); dim && !slices_are_empty(self, *dim)) {
    demands.integers("indices", demands.wrapping(Meaning::Dimension, extent(self, *dim), *dim));
  }
}

/// The sum of `term` over a contiguous CPU tensor of T, in far less time than ATen takes to start
/// a reduction. Nothing for any other tensor.
template <class T, class Term>
std::optional<int64_t> quick_sum(const Tensor& tensor, const Term& term) {
  if (!tensor.is_cpu() || !tensor.is_contiguous() || tensor.element_size() != sizeof(T))
    return std::nullopt;
  const auto* values = static_cast<const T*>(tensor.const_data_ptr());
  const int64_t count = tensor.numel();
  return cpu::vectorized([&] {
    uint64_t sum = 0;
    for (int64_t i = 0; i < count; ++i) sum += term(values[i]);
    return static_cast<int64_t>(sum);
  });
}

void demand_mask_count(Demands& demands) {
  const Tensor& mask = demands.call.tensor("mask");
  const int64_t available = demands.call.tensor("source").numel();
  const int64_t places = c10::multiply_integers(
      at::infer_size_dimvector(demands.call.tensor("self").sizes(), mask.sizes()));
  if (places <= available || mask.scalar_type() != at::kBool) return;
  const auto counted = quick_sum<uint8_t>(mask, [](uint8_t byte) { return byte != 0; });
  if (counted && *counted * (places / mask.numel()) <= available) return;
  Tensor selected = at::count_nonzero(mask);
  if (places != mask.numel()) selected = selected.mul(places / mask.numel());
  demands.derived("mask", selected, between(Meaning::Selected, 0, available, available), "source");
}

void demand_repeats(Demands& demands) {
  // ATen trusts their sum, which must not overflow.
  const int64_t most = kUnbounded / std::max<int64_t>(demands.call.tensor("repeats").numel(), 1);
  Check* each = demands.integers("repeats", between(Meaning::Amount, 0, most, kUnbounded));
  const std::optional<int64_t> total = demands.call.arg("output_size").number;
  if (each == nullptr || !total) return;
  each->harmless_last = total;
  if (quick_sum<int64_t>(each->values, std::identity{}) == total) return;
  const Limit sum = between(Meaning::Total, *total, *total, *total);
  demands.derived("repeats", demands.call.tensor("repeats").sum(), sum, "output_size")->harmless =
      0;
}

void demand_one_hot(Demands& demands) {
  const int64_t classes = demands.call.number("num_classes");
  demands.integers(
      "self",
      classes < 0 ? between(Meaning::Amount, 0, kUnbounded) : below(Meaning::Class, classes),
      "the encoding");
}

}  // namespace

const Legal subscripts{demand_subscripts, "each index in [-n, n)"};
const Legal along_dim{demand_along_dim<never, true>, "index in [0, n)"};
const Legal selection{demand_along_dim<as_index_select, true>,
                      "index in [0, n), even if the slices are empty"};
const Legal slices{demand_along_dim<unless_empty, false>, "index in [0, n)"};
const Legal reduced_slices{demand_along_dim<as_index_reduce, false>, "index in [0, n)"};
const Legal added_slices{demand_along_dim<as_index_add, false>, "index in [0, n)"};
const Legal wrapped_slices{demand_along_dim<unless_empty, false, true>, "index in [-n, n)"};
const Legal flat{demand_flat, "index in [-numel, numel)"};
const Legal broadcast_along{demand_broadcast_along,
                            "indices in [-n, n); without a dim, in [0, numel)"};
const Legal mask_count{demand_mask_count, "the mask selects at most source.numel() elements"};
const Legal repeats{demand_repeats, "repeats at least 0, and their sum equal to output_size"};
const Legal one_hot{demand_one_hot, "input in [0, num_classes)"};

}  // namespace atguard::legal
