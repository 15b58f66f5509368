#include "src/rules/demands.h"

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
  const bool bytes = values.scalar_type() == at::kByte && limit.meaning == Meaning::Class;
  const bool truths = values.scalar_type() == at::kBool && limit.meaning == Meaning::Assertion;
  return is_index_type(values) || bytes || truths ? add(argument, values, limit, table) : nullptr;
}

void Demands::floats(Name argument, const Tensor& values, Meaning meaning, Bounds bounds) {
  if (!values.defined() || !values.is_floating_point() || values.element_size() < 2) return;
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

}  // namespace atguard
