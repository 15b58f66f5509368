// The legal ranges that the op table refers to.
#pragma once

#include "src/rules/rule.h"

namespace atguard::legal {

// indexing.cpp
extern const Legal subscripts, along_dim, selection, slices, added_slices, reduced_slices;
extern const Legal wrapped_slices, flat, broadcast_along, mask_count, repeats, one_hot;
// embedding.cpp
extern const Legal rows, gradient_rows, bags;
// losses.cpp
extern const Legal classes, margin_classes, multilabel_classes, ctc_labels, two_probabilities;
extern const Legal left_to_aten;
// pooling.cpp
extern const Legal unpool, pool2d, pool3d, max_pool3d, pool_samples;
// sampling.cpp
extern const Legal weights, probability, rate, deviation, assertion;
// structure.cpp
extern const Legal segments, groups, lu_pivots, ldl_pivots;
// sparse.cpp
extern const Legal coordinates, compressed, sorted_compressed, row_numbers;

}  // namespace atguard::legal
