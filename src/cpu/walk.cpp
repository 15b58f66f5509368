#include "src/cpu/walk.h"

#include "src/cpu/cache.h"
#include "src/cpu/locator.h"

namespace atguard::cpu {
namespace {

/// Locates a block of rows and then moves it, `tile` lanes at a time.
bool walk_blocks(const Plan& plan, const Kernel& kernel, Share share, Lanes lanes = {},
                 int64_t tile = 1) {
  Locator locator{plan};
  Offsets table;
  Offsets dense;
  const bool prefetch = plan.table_bytes() > kCachedBytes;
  const int64_t most = tile < lanes.count ? kBlockRows / 4 : kBlockRows;
  for (int64_t left = plan.rows(); left > 0; left -= most) {
    int64_t count = std::min(left, most);
    if (!locator.next(count, table.data(), dense.data())) return false;
    if (share.tasks > 1 || plan.padding) {
      const int64_t located = std::exchange(count, 0);
      for (int64_t i = 0; i < located; ++i) {
        const uint64_t place = table[i];
        table[count] = place;
        dense[count] = dense[i];
        count += int64_t{place != Locator::kPadding} & int64_t{share.owns(place)};
      }
    }
    for (int64_t lane = 0; lane < lanes.count; lane += tile) {
      const Side rows{plan.table + lane * lanes.table_stride, table.data()};
      kernel.move({rows,
                   {plan.dense + lane * lanes.dense_stride, dense.data()},
                   count,
                   prefetch ? rows : Side{},
                   {std::min(tile, lanes.count - lane), lanes.table_stride, lanes.dense_stride}});
    }
  }
  return true;
}

/// Whether the innermost dimension can be a kernel's lanes.
bool has_lanes(const Plan& plan) {
  return plan.rank > 0 && !plan.picks_along(0) &&
         (plan.action == Action::Read || plan.table_strides[0] != 0);
}

Plan without_innermost(Plan plan) {
  const auto drop = [](Plan::Dims& dims, int64_t last) {
    dims = {dims[1], dims[2], dims[3], last};
  };
  --plan.rank;
  drop(plan.sizes, 1);
  drop(plan.table_strides, 0);
  drop(plan.dense_strides, 0);
  for (int k = 0; k < plan.index_count; ++k) drop(plan.indices[k].strides, 0);
  return plan;
}

bool walk_lanes(const Plan& whole, const Kernel& kernel, Share share) {
  const Lanes lanes{whole.sizes[0], whole.table_strides[0], whole.dense_strides[0]};
  Plan plan = without_innermost(whole);
  const int64_t far = std::max(lanes.table_stride, lanes.dense_stride);
  if (far <= kCacheLine) return walk_blocks(plan, kernel, share, lanes, lanes.count);

  // A transposition: each lane has a cache line of its own, which later rows will want as well.
  // Lines that lie a large power of two apart compete for the few ways of a few sets.
  const int64_t fitting = 2 * kNearBytes / std::clamp<int64_t>(far & -far, 512, 4096);
  const bool fits_whole =
      lanes.count * far <= 2 * kNearBytes || (lanes.count <= fitting && !plan.picks_along(0));
  if (fits_whole) return walk_blocks(plan, kernel, share, lanes, lanes.count);
  const int64_t tile = std::min(fitting, std::clamp<int64_t>(kCacheLine / plan.row_bytes, 16, 32));
  const bool picks_in_strips =
      plan.picks_along(0) && plan.indices[0].table_stride < lanes.table_stride;
  if (!picks_in_strips) {
    // Rows that are far apart as well are better met in long pieces.
    const bool apart =
        plan.picks_along(0) || std::max(plan.table_strides[0], plan.dense_strides[0]) > 1024;
    return walk_blocks(plan, kernel, share, lanes, apart ? fitting : tile);
  }

  // Those later rows may be anywhere, so a few strips of the table serve all the picks in turn.
  for (int64_t lane = 0; lane < lanes.count; lane += tile) {
    plan.table = whole.table + lane * lanes.table_stride;
    plan.dense = whole.dense + lane * lanes.dense_stride;
    const Lanes some{std::min(tile, lanes.count - lane), lanes.table_stride, lanes.dense_stride};
    if (!walk_blocks(plan, kernel, share, some, tile)) return false;
  }
  return true;
}

/// Whether checking and moving in one pass beats locating first.
bool suits_runs(const Plan& plan, const Kernel& kernel) {
  if (plan.index_count != 1 || plan.padding) return false;
  if (plan.rank > 1 && plan.sizes[0] < kShortRun) {
    // Only lanes are prefetched.
    return kernel.loops.strided && (!has_lanes(plan) || plan.table_bytes() <= kCachedBytes);
  }
  if (has_lanes(plan)) return false;
  const int64_t line = std::max(plan.row_bytes, kCacheLine);
  const int64_t touched = plan.rows() * line;
  if (kernel.loops.packed && is_packed(plan)) {
    // Few picks from each of many windows are better prefetched by looking across the runs.
    const int64_t cached = plan.row_bytes < kCacheLine ? kCachedBytes : 8 * kCachedBytes;
    return plan.rank == 1 || touched <= cached || plan.sizes[0] * 2 * line >= window_bytes(plan);
  }
  // The strided loop does not prefetch, so the lines that it touches must be few or be used again.
  const int64_t bytes = plan.table_bytes();
  return kernel.loops.strided && (std::min(bytes, touched) <= kCachedBytes || touched >= 2 * bytes);
}

bool walk_runs(const Plan& plan, const Kernel& kernel) {
  if (plan.rank <= 2) return kernel.move_runs(plan);
  const auto outer = [&](const Plan::Dims& strides) {
    return Walker{2, &plan.sizes[2], &strides[2]};
  };
  Walker indices = outer(plan.indices[0].strides);
  Walker table = outer(plan.table_strides);
  Walker dense = outer(plan.dense_strides);
  Plan slab = plan;
  for (int64_t left = plan.sizes[2] * plan.sizes[3]; left > 0; --left) {
    slab.indices[0].data = plan.indices[0].data + indices.next();
    slab.table = plan.table + table.next();
    slab.dense = plan.dense + dense.next();
    if (!kernel.move_runs(slab)) return false;
  }
  return true;
}

}  // namespace

bool walk(const Plan& plan, const Kernel& kernel, Share share) {
  if (share.tasks == 1 && suits_runs(plan, kernel)) return walk_runs(plan, kernel);
  if (kernel.loops.strided && has_lanes(plan)) return walk_lanes(plan, kernel, share);
  return walk_blocks(plan, kernel, share);
}

Plan part_of(Plan plan, int dim, int64_t begin, int64_t end) {
  plan.sizes[dim] = end - begin;
  plan.dense += begin * plan.dense_strides[dim];
  plan.table += begin * plan.table_strides[dim];
  for (int k = 0; k < plan.index_count; ++k) {
    plan.indices[k].data += begin * plan.indices[k].strides[dim];
  }
  return plan;
}

}  // namespace atguard::cpu
