#include "src/cpu/locator.h"

#include "src/cpu/isa.h"

namespace atguard::cpu {
namespace {

void lay_down(Walker& walker, int64_t count, uint64_t* __restrict offsets) {
  const int64_t stride = walker.stride();
  walker.take(count, [=](int64_t done, int64_t length, int64_t offset) {
    for (int64_t i = 0; i < length; ++i) offsets[done + i] = offset + i * stride;
  });
}

template <class T>
bool follow(const Plan::Index& index, std::optional<int64_t> padding, int64_t offset,
            int64_t stride_bytes, int64_t count, uint64_t* __restrict offsets) {
  const T* values = reinterpret_cast<const T*>(index.data + offset);
  const int64_t stride = stride_bytes / int64_t{sizeof(T)};
  const auto low = static_cast<uint64_t>(index.low);
  const auto extent = static_cast<uint64_t>(index.extent);
  const auto step = static_cast<uint64_t>(index.table_stride);
  // One of the two differences has its top bit set exactly if the value is out of range.
  uint64_t bad = 0;
  const auto add = [&](int64_t i, int64_t value, uint64_t passed_over) {
    const auto bits = static_cast<uint64_t>(value);
    bad |= ((bits - low) | (extent - 1 - bits)) & ~passed_over;
    offsets[i] = (offsets[i] + (bits + (value < 0 ? extent : 0)) * step) | passed_over;
  };
  if (padding) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t value = values[i * stride];
      add(i, value, value == *padding ? Locator::kPadding : 0);
    }
  } else if (stride == 1) {
    for (int64_t i = 0; i < count; ++i) add(i, values[i], 0);
  } else {
    for (int64_t i = 0; i < count; ++i) add(i, values[i * stride], 0);
  }
  return bad >> 63 == 0;
}

}  // namespace

Locator::Locator(const Plan& plan)
    : plan_(plan),
      table_(plan.rank, plan.sizes.data(), plan.table_strides.data()),
      dense_(plan.rank, plan.sizes.data(), plan.dense_strides.data()) {
  for (int k = 0; k < plan.index_count; ++k) {
    indices_[k] = Walker{plan.rank, plan.sizes.data(), plan.indices[k].strides.data()};
  }
}

bool Locator::next(int64_t count, uint64_t* table_offsets, uint64_t* dense_offsets) {
  return vectorized([&] {
    lay_down(table_, count, table_offsets);
    lay_down(dense_, count, dense_offsets);
    bool good = true;
    for (int k = 0; k < plan_.index_count; ++k) {
      const Plan::Index& index = plan_.indices[k];
      const int64_t stride = indices_[k].stride();
      indices_[k].take(count, [&](int64_t done, int64_t length, int64_t offset) {
        uint64_t* const offsets = table_offsets + done;
        good &= index.width == 8
                    ? follow<int64_t>(index, plan_.padding, offset, stride, length, offsets)
                    : follow<int32_t>(index, plan_.padding, offset, stride, length, offsets);
      });
    }
    return good;
  });
}

}  // namespace atguard::cpu
