#include "src/device/launch.h"

#include <c10/core/impl/VirtualGuardImpl.h>

#include <cstring>

#include "src/device/backend.h"
#include "src/plan/gpu_choice.h"

namespace atguard::device {
namespace {

using kernels::kBlockThreads;
using kernels::Vector;

int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

bool fits_32_bits(const Plan& plan, int64_t word) {
  int64_t largest = std::max({plan.rows() * (plan.row_bytes / word), plan.table_bytes() / word,
                              (plan.reach(plan.dense_strides) + plan.row_bytes) / word});
  for (int k = 0; k < plan.index_count; ++k) {
    const Plan::Index& index = plan.indices[k];
    largest =
        std::max({largest, index.extent, index.table_stride / word, plan.reach(index.strides) / 4});
  }
  return largest < std::numeric_limits<int32_t>::max();
}

template <class Offset, int kDims, int kIndices>
void fill_locator(const Plan& plan, int64_t word,
                  kernels::Locator<Offset, kDims, kIndices>& locate) {
  static_assert(kDims <= Plan::kMaxDims);
  locate.index_count = plan.index_count;
  for (int dim = 0; dim < kDims; ++dim) {
    const int64_t size = dim == 0 ? plan.row_bytes / word : plan.sizes[dim - 1];
    locate.sizes[dim] = {static_cast<std::make_unsigned_t<Offset>>(size)};
    locate.dense_strides[dim] = static_cast<Offset>(plan.dense_strides[dim] / word);
    locate.table_strides[dim] = static_cast<Offset>(plan.table_strides[dim] / word);
  }
  for (int k = 0; k < std::min(plan.index_count, kIndices); ++k) {
    const Plan::Index& from = plan.indices[k];
    auto& to = locate.indices[k];
    to.data = reinterpret_cast<const int32_t*>(from.data);
    to.extent = static_cast<Offset>(from.extent);
    to.table_stride = static_cast<Offset>(from.table_stride / word);
    to.wide = from.width == sizeof(int64_t);
    for (int dim = 0; dim < std::min(plan.rank, kDims); ++dim) {
      to.strides[dim] = static_cast<Offset>(from.strides[dim] / 4);
    }
  }
}

template <class Word, class Locate>
void launch_as(c10::Stream stream, const Gate& gate, const Plan& plan) {
  using Gated = kernels::Gated<Word, Locate>;
  constexpr auto kWord = static_cast<int64_t>(sizeof(Word));
  kernels::Kernel kernel{std::in_place_type<Gated>};
  auto& [verdict, if_good, if_bad, move] = std::get<Gated>(kernel);
  verdict = gate.verdict;
  if_good = gate.if_good;
  if_bad = gate.if_bad;

  const int64_t words = plan.rows() * (plan.row_bytes / kWord);
  move.dense = reinterpret_cast<Word*>(plan.dense);
  move.table = reinterpret_cast<Word*>(plan.table);
  std::memcpy(static_cast<void*>(&move.pattern), plan.pattern.data(), kWord);
  move.words = static_cast<decltype(move.words)>(words);
  fill_locator(plan, kWord, move.locate);

  // A kernel that works only after a failure should cost little when it finds none. The other
  // limit keeps a thread's last step beyond the end from overflowing.
  const int64_t most = int64_t{1} << (gate.if_good == Action::None ? 15 : 28);
  const int64_t threads = std::min(ceil_div(words, Locate::kInFlight), most);
  backend()->launch(stream, static_cast<int>(ceil_div(threads, kBlockThreads)), kernel);
}

template <class Word>
void launch_words(c10::Stream stream, const Gate& gate, const Plan& plan) {
  if (!fits_32_bits(plan, sizeof(Word))) {
    launch_as<Word, kernels::HugeSpace>(stream, gate, plan);
  } else if (plan.index_count > 1 || plan.rank > 2) {
    launch_as<Word, kernels::Space>(stream, gate, plan);
  } else if (plan.rank == 2) {
    launch_as<Word, kernels::Plane>(stream, gate, plan);
  } else {
    launch_as<Word, kernels::Line>(stream, gate, plan);
  }
}

void launch_sum(c10::Stream stream, const Gate& gate, const Plan& plan) {
  if (plan.dtype == at::kHalf) return launch_words<Vector<at::Half>>(stream, gate, plan);
  if (plan.dtype == at::kBFloat16) return launch_words<Vector<at::BFloat16>>(stream, gate, plan);
  word_bytes(plan) == 16 ? launch_words<Vector<float>>(stream, gate, plan)
                         : launch_words<float>(stream, gate, plan);
}

}  // namespace

c10::Stream current_stream(c10::Device device) {
  return c10::impl::VirtualGuardImpl{device.type()}.getStream(device);
}

bool launch_scan(c10::Stream stream, const kernels::Scan& scan) {
  constexpr int64_t kMaxBlocks = 4096;
  int64_t threads = 1;
  int64_t values = 0;
  for (int i = 0; i < scan.operand_count; ++i) {
    const kernels::Operand& operand = scan.operands[i];
    const bool vectors = operand.dense && operand.run == 0;
    threads = std::max(
        threads, vectors ? ceil_div(operand.count * operand.width, 16 * kernels::Scan::kInFlight)
                         : operand.count);
    values += operand.count;
  }
  const auto blocks = static_cast<int>(std::min(ceil_div(threads, kBlockThreads), kMaxBlocks));
  const bool summarizes = values <= kernels::ScanAndSummarize::kMaxValues;
  summarizes ? backend()->launch(stream, blocks, kernels::ScanAndSummarize{scan})
             : backend()->launch(stream, blocks, scan);
  return summarizes;
}

void launch_summary(c10::Stream stream, const kernels::Scan& scan) {
  backend()->launch(stream, kernels::Summary::kMaxThreads / kBlockThreads,
                    kernels::Summarize{scan});
}

void launch_move(c10::Stream stream, const Gate& gate, const Plan& plan) {
  if (gate.if_good == Action::Add) return launch_sum(stream, gate, plan);
  switch (word_bytes(plan)) {
    case 16:
      return launch_words<Vector<uint32_t>>(stream, gate, plan);
    case 8:
      return launch_words<uint64_t>(stream, gate, plan);
    case 4:
      return launch_words<uint32_t>(stream, gate, plan);
    case 2:
      return launch_words<uint16_t>(stream, gate, plan);
    default:
      return launch_words<uint8_t>(stream, gate, plan);
  }
}

}  // namespace atguard::device
