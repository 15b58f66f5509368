#include "src/plan/gpu_choice.h"

#include <ATen/Context.h>

namespace atguard {

bool suits_gpu(const Plan& plan) {
  if (plan.action == Action::Read) return true;
  return plan.row_bytes > plan.element_bytes && !at::globalContext().deterministicAlgorithms() &&
         (plan.action != Action::Add || plan.dtype == at::kFloat);
}

}  // namespace atguard
