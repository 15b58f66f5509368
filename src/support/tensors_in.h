#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

namespace atguard {

/// Calls visit(tensor, item) for each defined tensor in a boxed argument. `item` is the position
/// within a list, or -1.
template <class Visit>
void for_each_tensor(const c10::IValue& value, const Visit& visit) {
  if (value.isTensor()) {
    if (value.toTensor().defined()) visit(value.toTensor(), -1);
  } else if (value.isList()) {
    int item = 0;
    for (const c10::IValue& element : value.toListRef()) {
      if (element.isTensor() && element.toTensor().defined()) visit(element.toTensor(), item);
      ++item;
    }
  }
}

}  // namespace atguard
