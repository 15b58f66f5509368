#include "src/cpu/grouped_sums.h"

#include <numeric>
#include <span>

#include "src/cpu/bounds.h"
#include "src/cpu/floats.h"
#include "src/cpu/isa.h"
#include "src/cpu/tasks.h"
#include "src/cpu/walker.h"

namespace atguard::cpu {
namespace {

struct Pick {
  uint32_t row;
  uint32_t position;

  auto operator<=>(const Pick&) const = default;
};

/// A radix sort, which keeps the picks of one row in order.
void sort_by_row(std::vector<Pick>& picks, int64_t extent) {
  constexpr size_t kFew = 48;
  if (picks.size() <= kFew) {
    std::ranges::sort(picks);
    return;
  }
  const auto bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(extent - 1)));
  const int widest = std::min(static_cast<int>(std::bit_width(picks.size())), 12);
  const int passes = std::max((bits + widest - 1) / widest, 1);
  const int digit = (bits + passes - 1) / passes;
  const uint32_t mask = (1U << digit) - 1;
  std::vector<Pick> sorted(picks.size());
  std::vector<uint32_t> starts;
  for (int shift = 0; shift < bits; shift += digit) {
    starts.assign(mask + 1, 0);
    for (const Pick pick : picks) ++starts[pick.row >> shift & mask];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const Pick pick : picks) sorted[starts[pick.row >> shift & mask]++] = pick;
    picks.swap(sorted);
  }
}

template <class T>
class RowSummer {
 public:
  explicit RowSummer(const Job& job)
      : job_(job), count_(job.plan.row_bytes / job.plan.element_bytes), sums_(count_ + kChunk) {}

  /// `picks` are sorted, and hold all the picks of their rows. @returns whether a sum is NaN.
  bool sum(std::span<const Pick> picks, std::byte* table, const std::byte* dense) {
    const Plan& plan = job_.plan;
    const auto table_offset = [&](size_t i) { return picks[i].row * plan.indices[0].table_stride; };
    const auto dense_offset = [&](size_t i) { return picks[i].position * plan.dense_strides[0]; };
    const size_t ahead = rows_ahead(plan.row_bytes);
    bool nan = false;
    for (size_t first = 0, i = 0; i < picks.size(); ++i) {
      if (const size_t later = i + ahead; later < picks.size()) {
        prefetch_row(dense, dense_offset(later), plan.row_bytes);
        if (picks[later].row != picks[later - 1].row) {
          prefetch_row(table, table_offset(later), plan.row_bytes);
        }
      }
      T* const row = reinterpret_cast<T*>(table + table_offset(i));
      const T* const terms = reinterpret_cast<const T*>(dense + dense_offset(i));
      cover([&](Wide<T>* sums, int64_t at, int64_t length) {
        if (i != first) {
          add(sums, terms + at, length, [](Wide<T> sum, int64_t) { return sum; });
        } else if (job_.identity) {
          add(sums, terms + at, length, [](Wide<T>, int64_t) { return Wide<T>{0}; });
        } else {
          add(sums, terms + at, length, [=](Wide<T>, int64_t k) { return wide(row[at + k]); });
        }
      });
      if (i + 1 < picks.size() && picks[i + 1].row == picks[i].row) continue;
      const size_t count = i + 1 - std::exchange(first, i + 1) + (job_.identity ? 0 : 1);
      cover([&](Wide<T>* sums, int64_t at, int64_t length) {
        nan |= store(row + at, sums, length, static_cast<Wide<T>>(count));
      });
    }
    return nan;
  }

 private:
  static Wide<T> wide(T value) { return widened<Pace::InVectors>(value); }
  static T narrow(Wide<T> value) { return narrowed<T, Pace::InVectors>(value); }

  /// Calls step(sums, first element, length) on whole chunks. A last one that overlaps the one
  /// before has sums of its own.
  template <class Step>
  void cover(const Step& step) {
    const int64_t whole = count_ / kChunk * kChunk;
    step(sums_.data(), 0, whole);
    if (whole != count_) step(sums_.data() + whole, count_ - kChunk, kChunk);
  }

  template <class Before>
  static void add(Wide<T>* __restrict sums, const T* __restrict terms, int64_t length,
                  Before before) {
    in_vectors_over(length, [&](int64_t k) { sums[k] = before(sums[k], k) + wide(terms[k]); });
  }

  bool store(T* __restrict row, const Wide<T>* __restrict sums, int64_t length,
             Wide<T> count) const {
    uint32_t nan = 0;
    in_vectors_over(length, [&](int64_t k) {
      row[k] = narrow(sums[k]);
      nan |= uint32_t{kIsNarrow<T> && is_nan(sums[k])};
    });
    if (job_.averages)
      in_vectors_over(length, [&](int64_t k) { row[k] = narrow(wide(row[k]) / count); });
    return nan != 0;
  }

  const Job& job_;
  int64_t count_;
  std::vector<Wide<T>> sums_;
};

/// @returns whether a sum is NaN.
template <class T>
bool sum_rows(const Job& job, std::span<const Pick> picks) {
  const Plan& plan = job.plan;
  RowSummer<T> summer{job};
  Walker table{plan.rank - 1, &plan.sizes[1], &plan.table_strides[1]};
  Walker dense{plan.rank - 1, &plan.sizes[1], &plan.dense_strides[1]};
  return vectorized([&] {
    bool nan = false;
    for (int64_t slabs = plan.rows() / plan.sizes[0]; slabs > 0; --slabs) {
      nan |= summer.sum(picks, plan.table + table.next(), plan.dense + dense.next());
    }
    return nan;
  });
}

bool sum_rows(const Job& job, std::span<const Pick> picks) {
  switch (job.plan.dtype) {
    case at::kHalf:
      return sum_rows<Float16>(job, picks);
    case at::kBFloat16:
      return sum_rows<BFloat16>(job, picks);
    case at::kFloat:
      return sum_rows<float>(job, picks);
    default:
      return sum_rows<double>(job, picks);
  }
}

}  // namespace

bool suits_grouped_sums(const Job& job) {
  const Plan& plan = job.plan;
  return (job.averages || job.rounds_once) && plan.row_bytes >= kChunk * plan.element_bytes &&
         plan.picks_whole_rows();
}

bool sum_in_groups(Job& job) {
  const Plan& plan = job.plan;
  std::vector<Pick> picks(plan.sizes[0]);
  if (!for_each_pick(plan, [to = picks.data()](int64_t position, uint64_t row) {
        to[position] = {static_cast<uint32_t>(row), static_cast<uint32_t>(position)};
      })) {
    return false;
  }
  sort_by_row(picks, plan.indices[0].extent);

  // A row that straddles two parts belongs to the later one.
  const auto start_of = [&](int64_t i) {
    return i == plan.sizes[0] ? picks.end()
                              : std::ranges::lower_bound(picks, picks[i].row, {}, &Pick::row);
  };
  const int64_t tasks = task_count(plan.rows() * plan.row_bytes, kTaskBytes);
  job.doubtful = !all_parts(plan.sizes[0], tasks, [&](int64_t begin, int64_t end) {
    return !sum_rows(job, {start_of(begin), start_of(end)});
  });
  return true;
}

}  // namespace atguard::cpu
