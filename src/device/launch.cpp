#include "src/device/launch.h"

#include <c10/core/impl/VirtualGuardImpl.h>

#include <bit>
#include <cstring>

#include "src/device/backend.h"

namespace atguard::device {
namespace {

using kernels::kBlockThreads;

int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

int bits_for(int64_t count) { return std::bit_width(static_cast<uint64_t>(count - 1)); }

/// The widest word, up to 16 bytes, that every address in the plan is a multiple of.
int64_t word_bytes(const Plan& plan) {
  uint64_t all = 16 | plan.row_bytes | reinterpret_cast<uintptr_t>(plan.dense) |
                 reinterpret_cast<uintptr_t>(plan.table);
  for (int dim = 0; dim < plan.rank; ++dim)
    all |= plan.dense_strides[dim] | plan.table_strides[dim];
  for (int k = 0; k < plan.index_count; ++k) all |= plan.indices[k].table_stride;
  return int64_t{1} << std::countr_zero(all);
}

bool fits_32_bits(const Plan& plan, int64_t word) {
  // The margin keeps a thread's last step beyond the end of a row from overflowing.
  constexpr int64_t kLimit = (int64_t{1} << 31) - (1 << 24);
  int64_t largest = std::max({plan.rows(), plan.table_bytes() / word,
                              (plan.reach(plan.dense_strides) + plan.row_bytes) / word});
  for (int k = 0; k < plan.index_count; ++k) {
    const Plan::Index& index = plan.indices[k];
    largest = std::max({largest, index.extent, index.table_stride / word,
                        plan.reach(index.strides) / index.width});
  }
  return largest < kLimit;
}

template <class Offset>
void fill_locator(const Plan& plan, int64_t word, kernels::Locator<Offset>& locate) {
  static_assert(kernels::Locator<Offset>::kMaxDims == Plan::kMaxDims);
  locate.rank = std::max(plan.rank, 1);
  locate.index_count = plan.index_count;
  for (int dim = 0; dim < Plan::kMaxDims; ++dim) {
    locate.sizes[dim] = {static_cast<std::make_unsigned_t<Offset>>(plan.sizes[dim])};
    locate.dense_strides[dim] = static_cast<Offset>(plan.dense_strides[dim] / word);
    locate.table_strides[dim] = static_cast<Offset>(plan.table_strides[dim] / word);
  }
  for (int k = 0; k < plan.index_count; ++k) {
    const Plan::Index& from = plan.indices[k];
    auto& to = locate.indices[k];
    to.data = backend()->address(from.data);
    to.extent = static_cast<Offset>(from.extent);
    to.table_stride = static_cast<Offset>(from.table_stride / word);
    to.wide = from.width == sizeof(int64_t);
    for (int dim = 0; dim < plan.rank; ++dim) {
      to.strides[dim] = static_cast<Offset>(from.strides[dim] / from.width);
    }
  }
}

template <class Word, class Offset>
void launch_as(c10::Stream stream, const kernels::Scan& scan, const Plan& plan, Action if_good,
               Action if_bad) {
  using Move = kernels::Move<Word, Offset>;
  constexpr auto kWord = static_cast<int64_t>(sizeof(Word));
  kernels::Kernel kernel{std::in_place_type<kernels::Gated<Word, Offset>>};
  auto& gated = std::get<kernels::Gated<Word, Offset>>(kernel);
  gated.scan = scan;
  gated.if_good = if_good;
  gated.if_bad = if_bad;

  Move& move = gated.move;
  move.dense = static_cast<Word*>(backend()->address(plan.dense));
  move.table = static_cast<Word*>(backend()->address(plan.table));
  std::memcpy(&move.pattern, plan.pattern.data(), kWord);
  move.rows = static_cast<Offset>(plan.rows());
  move.row_words = static_cast<Offset>(plan.row_bytes / kWord);
  fill_locator(plan, kWord, move.locate);

  // A kernel that works only after a failure should cost little when it finds none.
  const int grid_bits = if_good == Action::None ? 15 : 28;
  // A row's threads cover at least one 32-byte sector, and beyond that take kInFlight words each.
  const int64_t lanes = std::max(std::min<int64_t>(move.row_words, 32 / kWord),
                                 ceil_div(move.row_words, Move::kInFlight));
  move.lane_bits = std::min({bits_for(lanes), grid_bits, 20});
  const bool elements = move.row_words == 1 && if_good == Action::Read;
  const int64_t threads =
      elements ? ceil_div(plan.rows(), Move::kInFlight) : plan.rows() << move.lane_bits;
  const int64_t blocks = ceil_div(std::min(threads, int64_t{1} << grid_bits), kBlockThreads);
  backend()->launch(stream, static_cast<int>(blocks), kernel);
}

}  // namespace

c10::Stream current_stream(c10::Device device) {
  return c10::impl::VirtualGuardImpl{device.type()}.getStream(device);
}

void launch_scan(c10::Stream stream, const kernels::Scan& scan) {
  constexpr int64_t kMaxBlocks = 4096;
  int64_t threads = 1;
  for (int i = 0; i < scan.operand_count; ++i) {
    const kernels::Operand& operand = scan.operands[i];
    const int64_t loads =
        operand.dense ? ceil_div(operand.count * operand.width, 16) : operand.count;
    threads = std::max(threads, ceil_div(loads, kernels::Scan::kInFlight));
  }
  const int64_t blocks = std::min(ceil_div(threads, kBlockThreads), kMaxBlocks);
  backend()->launch(stream, static_cast<int>(blocks), scan);
}

void launch_move(c10::Stream stream, const kernels::Scan& scan, const Plan& plan, Action if_good,
                 Action if_bad) {
  const auto launch = [&]<class Word>(Word) {
    if (fits_32_bits(plan, sizeof(Word))) {
      launch_as<Word, int32_t>(stream, scan, plan, if_good, if_bad);
    } else {
      launch_as<Word, int64_t>(stream, scan, plan, if_good, if_bad);
    }
  };
  switch (word_bytes(plan)) {
    case 16:
      return launch(kernels::Vector<uint64_t>{});
    case 8:
      return launch(uint64_t{});
    case 4:
      return launch(uint32_t{});
    case 2:
      return launch(uint16_t{});
    default:
      return launch(uint8_t{});
  }
}

}  // namespace atguard::device
