// Integer tensors that split or permute another: segments, matmul groups and pivots.
#include "src/rules/legal.h"

namespace atguard::legal {
namespace {

/// ATen compares only the ranks, and only in forward.
bool demand_segment_shapes(Demands& demands, const Tensor& data, int64_t axis) {
  const bool offsets = demands.call.find("offsets") != nullptr;
  const bool forward = demands.call.find("grad") == nullptr;
  const Name name = offsets ? Name{"offsets"} : Name{"lengths"};
  const Tensor* splits = demands.call.find(name);
  if (splits == nullptr || splits->dim() == 0 || (forward && splits->dim() != axis + 1))
    return false;
  at::DimVector shape(data.sizes());
  shape[axis] = kAny;
  if (!demands.sizes(name, at::IntArrayRef{shape}.slice(0, axis + 1), "data")) return false;
  if (forward) return true;
  shape[axis] = splits->size(axis) - (offsets ? 1 : 0);
  return demands.count(name, shape[axis] + 1, at_least(Meaning::Count, 1), "data") &&
         demands.sizes("grad", shape, name) && demands.sizes("output", shape, name);
}

void demand_segments(Demands& demands) {
  const Call& call = demands.call;
  const Tensor& data = call.tensor("data");
  const std::optional<int64_t> axis = wrapped_dim(data, call.number("axis"));
  if (!axis || data.dim() == 0) return;
  if (!demand_segment_shapes(demands, data, *axis)) return;
  const int64_t size = data.size(*axis);
  if (call.find("offsets") != nullptr) {
    demands.integers("offsets", offsets_into(size, Order::Rising), "data");
    return;
  }
  Check* each = demands.integers("lengths", between(Meaning::Amount, 0, size));
  if (each == nullptr) return;
  // Unless told that it is unsafe, ATen refuses lengths that leave data over.
  const bool exact = call.number("unsafe", 1) == 0;
  if (exact) each->harmless.reset();
  demands.derived("lengths", call.tensor("lengths").sum(-1),
                  between(Meaning::Total, exact ? size : 0, size, size), "data");
}

void demand_groups(Demands& demands) {
  const Tensor& a = demands.call.tensor("self");
  const Tensor& b = demands.call.tensor("mat2");
  if (a.dim() < 2 || b.dim() < 2 || (a.dim() > 2 && b.dim() > 2)) return;
  const bool splits_rows = b.dim() > 2;
  const bool splits_columns = a.dim() > 2;
  // Where the inner dimension is split, ATen does not compare its two lengths.
  const bool b_limits = splits_columns || (!splits_rows && b.size(0) < a.size(1));
  const int64_t size = b_limits ? b.size(splits_columns ? 1 : 0) : a.size(splits_rows ? 0 : 1);
  // A packed 4-bit element holds two values along the inner dimension.
  const bool packed = !splits_rows && !splits_columns && a.scalar_type() == at::kFloat4_e2m1fn_x2;
  if (demands.integers("offs", offsets_into(packed ? 2 * size : size, Order::Rising),
                       b_limits ? Name{"mat2"} : Name{"self"}) == nullptr) {
    return;
  }

  // The bfloat16 and 8-bit kernels need each group to start on a 16-byte boundary, which
  // constrains the offsets where the split dimension is the contiguous one.
  const Tensor& offsets = demands.call.tensor("offs");
  if ((a.scalar_type() != at::kBFloat16 && a.element_size() != 1) || offsets.dim() != 1) return;
  const bool a_row_major = a.stride(-1) == 1;
  const bool b_row_major = b.stride(-1) == 1;
  int64_t multiple = 16 / a.element_size();
  if (splits_columns) {
    if (!b_row_major) multiple = 8;  // Only the 2-byte output is split that way.
  } else if (splits_rows ? a_row_major : !a_row_major && b_row_major) {
    return;
  }
  demands.derived("offs", offsets.slice(0, 0, -1).remainder(multiple),
                  between(Meaning::GroupSize, 0, 0, multiple));
}

void demand_pivots(Demands& demands, Name name, const Tensor& pivots, Name matrix) {
  if (demands.call.tensor(matrix).dim() < 2) return;
  const int64_t rows = demands.call.tensor(matrix).size(-2);
  if (Check* check =
          demands.derived(name, pivots, between(Meaning::Pivot, 1, rows, rows), matrix)) {
    check->harmless = 1;
  }
}

void demand_lu_pivots(Demands& demands) {
  const Call& call = demands.call;
  if (call.find("LU") != nullptr) {
    demand_pivots(demands, "pivots", call.tensor("pivots"), "LU");
  } else if (call.number("unpack_pivots") != 0 && call.tensor("LU_data").dim() >= 2) {
    const Tensor& matrix = call.tensor("LU_data");
    at::DimVector shape(matrix.sizes().slice(0, matrix.dim() - 1));
    shape.back() = std::min(matrix.size(-2), matrix.size(-1));
    if (demands.sizes("LU_pivots", shape, "LU_data")) {
      demand_pivots(demands, "LU_pivots", call.tensor("LU_pivots"), "LU_data");
    }
  }
}

void demand_ldl_pivots(Demands& demands) {
  const Tensor& given = demands.call.tensor("pivots");
  if (!at::isIntegralType(given.scalar_type(), /*includeBool=*/false) || given.dim() == 0) return;
  const Tensor pivots = is_index_type(given) ? given : given.to(at::kLong);
  demand_pivots(demands, "pivots", pivots.abs(), "LD");
  if (demands.checks.empty()) return;

  // ATen broadcasts LD against B, but not its pivots.
  const Tensor& b = demands.call.tensor("B");
  for (int64_t dim = 0; dim < b.dim() - 2; ++dim) {
    const int64_t own = dim + pivots.dim() + 1 - b.dim();
    const Limit one{.meaning = Meaning::Length, .size = 1, .range = {0, 1, 0, false}, .dim = dim};
    if ((own < 0 || pivots.size(own) == 1) && !demands.count("B", b.size(dim), one, "pivots"))
      return;
  }

  // A negative pivot makes a block of two rows with its neighbour, so no run of them may be odd.
  const Tensor negative = pivots.lt(0);
  const Tensor unpaired = negative.cumsum(-1).bitwise_and_(1);
  unpaired.slice(-1, 0, -1).masked_fill_(negative.slice(-1, 1), 0);
  demands.derived("pivots", unpaired.mul_(pivots.clamp_max(0)), exactly(Meaning::Unpaired, 0))
      ->harmless = 1;
}

}  // namespace

const Legal segments{demand_segments,
                     "offsets never fall and stay within data; lengths at least 0, and their sum "
                     "fits data (unless unsafe, lengths wait and throw)"};
const Legal groups{demand_groups,
                   "offs never fall and stay within the split dimension; for bfloat16 and 8-bit "
                   "types, each group starts on a 16-byte boundary"};
const Legal lu_pivots{demand_lu_pivots, "pivots in [1, rows]"};
const Legal ldl_pivots{
    demand_ldl_pivots,
    "the magnitude of pivots in [1, rows]; negative ones come in adjacent pairs"};

}  // namespace atguard::legal
