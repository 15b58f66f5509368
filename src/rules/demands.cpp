#include "src/rules/demands.h"

#include <ATen/ops/scalar_tensor.h>

namespace atguard {
namespace {

/// PyTorch's manual calls the first tensor of an op its input.
const char* spoken(Name name) { return name.key == Name{"self"}.key ? "input" : name.text; }

}  // namespace

Check* Demands::add(Name argument, const Tensor& values, const Limit& limit, Name table) {
  if (values.numel() == 0) return nullptr;
  Check& check = checks.emplace_back(values, limit);
  check.argument = spoken(argument);
  check.position = call.position(argument);
  check.table = call.find(table);
  check.table_name = spoken(table);
  if (!limit.range.refuses(0)) check.harmless = 0;
  return &check;
}

Check* Demands::derived(Name argument, const Tensor& values, const Limit& limit, Name table) {
  if (!values.defined()) return nullptr;
  if (is_index_type(values)) return add(argument, values, limit, table);
  const at::ScalarType dtype = values.scalar_type();
  if (!at::isIntegralType(dtype, /*includeBool=*/true)) return nullptr;
  unusual_dtype = true;
  const bool scannable = dtype == at::kShort || dtype == at::kByte || dtype == at::kBool;
  return add(argument, scannable ? values : values.to(at::kLong), limit, table);
}

void Demands::floats(Name argument, const Tensor& values, Meaning meaning, Bounds bounds) {
  if (!values.defined()) return;
  if (!values.is_floating_point() || values.element_size() < 2) {
    if (at::isIntegralType(values.scalar_type(), /*includeBool=*/false) ||
        at::isFloat8Type(values.scalar_type())) {
      floats(argument, values.to(at::kFloat), meaning, bounds);
    }
    return;
  }
  const at::ScalarType dtype = values.scalar_type();

  // A step of one in the bits is a step to the adjacent number.
  const kernels::Range range{.low = bounds.without_zero ? 1 : 0,
                             .high = bits_of(bounds.top, dtype) - (bounds.without_top ? 1 : 0),
                             .exempt = bits_of(-0.0, dtype),
                             .exempts = !bounds.without_zero};
  if (Check* check = add(argument, values, {.meaning = meaning, .range = range}, argument)) {
    check->harmless = 1;
  }
}

bool Demands::count(Name argument, int64_t found, const Limit& limit, Name table) {
  if (!limit.range.refuses(found)) return true;
  add(argument, at::scalar_tensor(found, at::kLong), limit, table)->harmless.reset();
  return false;
}

bool Demands::sizes(Name argument, at::IntArrayRef expected, Name table) {
  const Tensor* tensor = call.find(argument);
  if (tensor == nullptr) return true;
  const auto rank = std::ssize(expected);
  if (!count(argument, tensor->dim(), exactly(Meaning::Rank, rank), table)) return false;
  for (int64_t dim = 0; dim < rank; ++dim) {
    Limit limit = exactly(Meaning::Length, expected[dim]);
    limit.dim = dim;
    if (expected[dim] != kAny && !count(argument, tensor->size(dim), limit, table)) return false;
  }
  return true;
}

bool Demands::numel(Name argument, int64_t expected, Name table) {
  const Tensor* tensor = call.find(argument);
  return tensor == nullptr ||
         count(argument, tensor->numel(), exactly(Meaning::Count, expected), table);
}

}  // namespace atguard
