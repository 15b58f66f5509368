// What the engine knows of a tensor that an Indices holds.
#pragma once

#include "src/rules/check.h"

namespace atguard {

/// Whether the values are those of an Indices, unchanged, and so known to pass.
bool belongs_to_indices(const Check& check);

/// Such a tensor can get out, as the indices of a sparse gradient do. For any other, these two do
/// nothing.
void record_stream_if_lent(const at::Tensor& tensor, c10::Stream stream);
void distrust_if_lent(const at::Tensor& tensor);

}  // namespace atguard
