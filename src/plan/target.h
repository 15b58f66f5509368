// The steps that every op which writes to a table goes through.
#pragma once

#include "src/plan/geometry.h"
#include "src/plan/job.h"

namespace atguard {

/// How an op lines its indices up with the table: one of Geometry's three ways.
enum class Addressing : uint8_t { Subscripts, Elements, Flat };

/// How a source's shape must relate to the shape that the indices select.
enum class Fit : uint8_t { Exactly, Broadcasts, AtLeast };

/// How ATen lays out the copy of `self` that the functional form writes to.
enum class CopyOrder : uint8_t { Contiguous, AsSelf };

struct WriteForm {
  Addressing addressing;
  Fit fit;
  CopyOrder copy;
};

inline constexpr WriteForm kPutForm{Addressing::Subscripts, Fit::Broadcasts, CopyOrder::AsSelf};
inline constexpr WriteForm kFlatForm{Addressing::Flat, Fit::Exactly, CopyOrder::AsSelf};
inline constexpr WriteForm kSliceForm{Addressing::Subscripts, Fit::Exactly, CopyOrder::Contiguous};
inline constexpr WriteForm kScatterForm{Addressing::Elements, Fit::AtLeast, CopyOrder::Contiguous};

/// Lines a source up with the table that a geometry describes, but for the table's pointer.
[[nodiscard]] bool line_up_source(const Geometry& geometry, const Tensor& table,
                                  const Tensor& source, Fit fit, Action action, Plan& plan);

/// Chooses the tensor to write to, and plans the write. A fill has no source. It moves no data.
[[nodiscard]] bool line_up_write(const Call& call, const Checks& checks, Job& job, WriteForm form,
                                 Action action, const Tensor* source);

/// The last step: a fresh target becomes a copy of `self`, and the plan is pointed at the target.
[[nodiscard]] bool open_target(const Checks& checks, Job& job);

}  // namespace atguard
