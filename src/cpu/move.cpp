#include "src/cpu/move.h"

#include "src/cpu/isa.h"
#include "src/cpu/packed.h"
#include "src/cpu/rows.h"
#include "src/cpu/tasks.h"
#include "src/cpu/walker.h"

namespace atguard::cpu {
namespace {

/// Rows are located a block at a time: that loop vectorizes, and tells the next what to prefetch.
constexpr int64_t kBlock = 512;

/// Turns a plan's indices into offsets in its table.
class Locator {
 public:
  explicit Locator(const Plan& plan)
      : plan_(plan), table_(plan.rank, plan.sizes.data(), plan.table_strides.data()) {
    for (int k = 0; k < plan.index_count; ++k) {
      indices_[k] = Walker{plan.rank, plan.sizes.data(), plan.indices[k].strides.data()};
    }
  }

  /// Locates the next `count` rows. @returns false if an index is bad.
  bool next(int64_t count, uint64_t* offsets) {
    return vectorized([&] {
      table_.take(count, [&](int64_t done, int64_t length, int64_t offset) {
        const int64_t stride = table_.stride();
        for (int64_t i = 0; i < length; ++i) offsets[done + i] = offset + i * stride;
      });
      bool good = true;
      for (int k = 0; k < plan_.index_count; ++k) {
        const Plan::Index& index = plan_.indices[k];
        const int64_t stride = indices_[k].stride();
        indices_[k].take(count, [&](int64_t done, int64_t length, int64_t offset) {
          good &= index.width == 8 ? follow<int64_t>(index, offset, stride, length, offsets + done)
                                   : follow<int32_t>(index, offset, stride, length, offsets + done);
        });
      }
      return good;
    });
  }

 private:
  template <class T>
  static bool follow(const Plan::Index& index, int64_t offset, int64_t stride_bytes, int64_t count,
                     uint64_t* __restrict offsets) {
    const T* values = reinterpret_cast<const T*>(index.data + offset);
    const auto low = static_cast<uint64_t>(index.low);
    const auto extent = static_cast<uint64_t>(index.extent);
    const auto step = static_cast<uint64_t>(index.table_stride);
    // One of the two differences has its top bit set exactly if the value is out of range.
    uint64_t bad = 0;
    const auto add = [&](int64_t i, int64_t value) {
      const auto bits = static_cast<uint64_t>(value);
      bad |= (bits - low) | (extent - 1 - bits);
      offsets[i] += (bits + (value < 0 ? extent : 0)) * step;
    };
    if (const int64_t stride = stride_bytes / int64_t{sizeof(T)}; stride == 1) {
      for (int64_t i = 0; i < count; ++i) add(i, values[i]);
    } else {
      for (int64_t i = 0; i < count; ++i) add(i, values[i * stride]);
    }
    return bad >> 63 == 0;
  }

  const Plan& plan_;
  Walker table_;
  std::array<Walker, kernels::kMaxOperands> indices_;
};

/// Of tasks that walk the same rows, one task's part. Each table row has one owner.
struct Share {
  uint64_t task = 0;
  uint64_t tasks = 1;

  bool owns(uint64_t offset) const {
    constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;
    constexpr int kPageBits = 10;
    return ((offset >> kPageBits) * kGolden >> 32) * tasks >> 32 == task;
  }
};

/// Calls op(table + offsets[i], dense(i)) for each i.
template <class Op, class Dense>
void move_rows(const Plan& plan, const Op op, const uint64_t* offsets, int64_t count,
               const Dense dense, bool prefetch) {
  std::byte* const table = plan.table;
  int64_t i = 0;
  for (const int64_t ahead = rows_ahead(op.bytes()); prefetch && i + ahead < count; ++i) {
    prefetch_row(table, offsets[i + ahead], op.bytes());
    op(table + offsets[i], dense(i));
  }
#pragma GCC unroll 4
  for (; i < count; ++i) op(table + offsets[i], dense(i));
}

template <class Op>
bool walk(const Plan& plan, const Op& op, Share share) {
  Locator locator{plan};
  Walker dense{plan.rank, plan.sizes.data(), plan.dense_strides.data()};
  const int64_t stride = dense.stride();
  const bool prefetch = plan.table_bytes() > kCachedBytes;

  std::array<uint64_t, kBlock> offsets;
  for (int64_t left = plan.rows(); left > 0; left -= kBlock) {
    const int64_t count = std::min(left, kBlock);
    if (!locator.next(count, offsets.data())) return false;
    vectorized([&] {
      if (share.tasks == 1) {
        dense.take(count, [&](int64_t done, int64_t length, int64_t offset) {
          std::byte* const first = plan.dense + offset;
          move_rows(
              plan, op, &offsets[done], length, [=](int64_t i) { return first + i * stride; },
              prefetch);
        });
        return;
      }
      std::array<std::byte*, kBlock> sources;
      int64_t kept = 0;
      dense.take(count, [&](int64_t done, int64_t length, int64_t offset) {
        for (int64_t i = 0; i < length; ++i) {
          const uint64_t place = offsets[done + i];
          offsets[kept] = place;
          sources[kept] = plan.dense + offset + i * stride;
          kept += share.owns(place) ? 1 : 0;
        }
      });
      move_rows(plan, op, offsets.data(), kept, [&](int64_t i) { return sources[i]; }, prefetch);
    });
  }
  return true;
}

bool run_part(const Plan& plan, Share share) {
  if (share.tasks == 1 && is_packed(plan)) return run_packed(plan);
  return with_row_op(plan, [&](const auto& op) { return walk(plan, op, share); });
}

Plan narrowed(Plan plan, int dim, int64_t task, int64_t tasks) {
  const int64_t begin = plan.sizes[dim] * task / tasks;
  plan.sizes[dim] = plan.sizes[dim] * (task + 1) / tasks - begin;
  plan.dense += begin * plan.dense_strides[dim];
  plan.table += begin * plan.table_strides[dim];
  for (int k = 0; k < plan.index_count; ++k) {
    plan.indices[k].data += begin * plan.indices[k].strides[dim];
  }
  return plan;
}

/// The outermost dimension that tasks can share out without changing the result, or -1.
int splittable_dim(const Plan& plan, int64_t tasks) {
  // Tasks that fill a small table in any order would fight over its cache lines.
  const bool any_order = plan.action == Action::Read ||
                         (plan.action == Action::FillTable && plan.table_bytes() > kCachedBytes);
  for (int dim = plan.rank; dim-- > 0;) {
    const int64_t each = plan.sizes[dim] / tasks;
    if (each < 4 && plan.sizes[dim] % tasks != 0) continue;
    // Tasks that write must not keep meeting in one cache line.
    if (any_order || each * plan.table_strides[dim] >= 256) return dim;
  }
  return -1;
}

}  // namespace

bool run(const Plan& plan) {
  // Reaching a row takes about as long as moving this many bytes.
  const int64_t overhead = plan.table_bytes() > 8 * kCachedBytes ? 96 : 24;
  constexpr int64_t kGrain = 64 << 10;
  const int64_t tasks = task_count(plan.rows() * (plan.row_bytes + overhead), kGrain);
  if (tasks == 1) return run_part(plan, {});

  if (const int dim = splittable_dim(plan, tasks); dim >= 0) {
    return all_tasks(tasks,
                     [&](int64_t task) { return run_part(narrowed(plan, dim, task, tasks), {}); });
  }
  // Every owner locates every row, which pays only while moving them takes longer.
  const bool slow = plan.row_bytes >= 64 || plan.table_bytes() > 8 * kCachedBytes;
  const auto owners = static_cast<uint64_t>(slow ? std::min<int64_t>(tasks, 16) : 1);
  return all_tasks(static_cast<int64_t>(owners), [&](int64_t task) {
    return run_part(plan, {static_cast<uint64_t>(task), owners});
  });
}

bool try_with_backup(const Plan& plan) {
  constexpr int64_t kMaxBackup = 1 << 20;
  const Plan::Index& index = plan.indices[0];
  const int64_t bytes = plan.table_bytes();
  const int64_t scanned = plan.reach(index.strides);
  if (plan.action == Action::Read || bytes > kMaxBackup || scanned < 4 * bytes + 4096) return false;
  const std::vector<std::byte> backup(plan.table, plan.table + bytes);
  if (run(plan)) return true;
  std::ranges::copy(backup, plan.table);
  return false;
}

}  // namespace atguard::cpu
