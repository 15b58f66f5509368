// How each family of ops lines its indices up with a table. Reads and writes share these.
#pragma once

#include <ATen/DimVector.h>

#include "src/plan/plan.h"
#include "src/rules/call.h"
#include "src/rules/check.h"

namespace atguard {

/// The shape of an op's dense side, and how the table and the indices move along it. Call one of
/// the first three methods: each checks the shapes as ATen would, and is false if they do not fit.
class Geometry {
 public:
  Geometry(const Tensor& table, const Checks& checks) : table_(table), checks_(checks) {}

  /// table[i, :, j]: the indices broadcast against each other, and replace the checked dimensions.
  [[nodiscard]] bool subscripts();
  /// One element for each index value. With `broadcasts`, the table and the index may each have
  /// length 1 where the other is longer.
  [[nodiscard]] bool elements(bool broadcasts = false);
  /// One element for each index value, counted through the whole table.
  [[nodiscard]] bool flat();

  const at::DimVector& sizes() const { return sizes_; }
  /// Whether ATen's index op would lay its result out in row-major order.
  bool row_major() const;
  /// The strides of that result in any other case. Empty unless they are certain.
  at::DimVector permuted_strides() const;

  /// Completes a plan but for its two pointers. The dense side's strides are in elements.
  [[nodiscard]] bool lay_out(Action action, at::IntArrayRef dense_strides, Plan& plan) const;

 private:
  /// Appends a dimension along which no index moves.
  void append(int64_t size, int64_t table_stride);
  /// Appends the broadcast dimensions of all indices.
  [[nodiscard]] bool append_indices();

  const Tensor& table_;
  const Checks& checks_;
  at::DimVector sizes_;
  at::DimVector table_strides_;
  /// One stride for each index in each dimension.
  c10::SmallVector<int64_t, 16> index_strides_;
};

/// Whether own kernels may treat all tensors of a call as plain bytes on one device, in a dtype
/// that ATen's kernels take as well.
bool plain_bytes(const Call& call, const Checks& checks, const Tensor& table);

/// Whether a kernel may write to `target` while it reads the call's other tensors.
bool may_write(const Call& call, const Checks& checks, const Tensor& target);

/// Whether the caller's `out` can take a result of these sizes as it is.
bool can_be_out(const Call& call, const Checks& checks, const Tensor& out, at::IntArrayRef sizes);

}  // namespace atguard
