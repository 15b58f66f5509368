#pragma once

#include <atguard/detail/export.h>
#include <c10/util/ArrayRef.h>

#include <source_location>

namespace at::indexing {
struct TensorIndex;
}

namespace atguard {

/// Where a call was written. Functions take it as a defaulted last argument.
using Site = std::source_location;

namespace detail {

/// Switches the checks on for this thread while a drop-in op runs, and tells errors who called.
class ATGUARD_API Scope {
 public:
  /// `subscripts` are the caller's own, whose positions ATen renumbers.
  explicit Scope(Site site, c10::ArrayRef<at::indexing::TensorIndex> subscripts = {});
  ~Scope();
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  Site site() const { return site_; }
  c10::ArrayRef<at::indexing::TensorIndex> subscripts() const { return subscripts_; }

 private:
  Site site_;
  c10::ArrayRef<at::indexing::TensorIndex> subscripts_;
  const Scope* outer_;
};

}  // namespace detail
}  // namespace atguard
