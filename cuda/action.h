#pragma once

#include <cstdint>

namespace atguard::kernels {

/// What a kernel does with each pair of places that a plan lines up. The table is the side that
/// the indices address; the dense side is walked in order.
enum class Action : uint8_t {
  None,
  Read,       ///< dense = table
  Write,      ///< table = dense
  Add,        ///< table += dense
  FillTable,  ///< table = pattern
  FillDense,  ///< dense = pattern
  Reduce,     ///< table = reduction(table, dense), on the CPU only
};

}  // namespace atguard::kernels
