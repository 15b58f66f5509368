// Carries a deferred error from one rank to the others. The collectives are in distributed.h, so
// that this library needs no c10d.
#include <ATen/detail/CUDAHooksInterface.h>
#include <atguard/devices.h>
#include <fmt/format.h>

#include <iomanip>
#include <map>
#include <sstream>

#include "src/checked/deferred.h"

namespace atguard::detail {
namespace {

/// Visits each field, so that writing and reading agree.
template <class Text, class Bytes>
void visit_fields(Diagnosis& diagnosis, const Text& text, const Bytes& bytes) {
  Facts& facts = diagnosis.facts;
  for (std::string* field :
       {&diagnosis.message, &facts.op, &facts.argument, &facts.hint, &facts.site}) {
    text(*field);
  }
  size_t rank = facts.position.size();
  bytes(diagnosis.type);
  bytes(diagnosis.stock);
  bytes(facts.numbers);
  bytes(rank);
  facts.position.resize(rank);
  for (int64_t& coordinate : facts.position) bytes(coordinate);
}

Diagnosis read(const std::string& bytes) {
  Diagnosis diagnosis{};
  std::istringstream in{bytes};
  visit_fields(
      diagnosis, [&](std::string& text) { in >> std::quoted(text); },
      [&](auto& field) { in.read(reinterpret_cast<char*>(&field), sizeof(field)); });
  return diagnosis;
}

}  // namespace

ATGUARD_API c10::Device gpu_in_use() {
  const c10::Device current = best_device();
  if (!current.is_cuda() || memory_stats(current).reserved > 0) return current;
  c10::Device fullest = current;
  for (c10::DeviceIndex gpu = 0; gpu < at::detail::getCUDAHooks().deviceCount(); ++gpu) {
    const c10::Device other{c10::kCUDA, gpu};
    if (memory_stats(other).reserved > memory_stats(fullest).reserved) fullest = other;
  }
  return fullest;
}

ATGUARD_API std::string take_error() {
  std::optional<Diagnosis> diagnosis = take_diagnosis();
  if (!diagnosis) return "";
  std::ostringstream out;
  visit_fields(
      *diagnosis, [&](const std::string& text) { out << std::quoted(text); },
      [&](const auto& field) { out.write(reinterpret_cast<const char*>(&field), sizeof(field)); });
  return out.str();
}

[[noreturn]] ATGUARD_API void throw_taken_errors(const std::map<int64_t, std::string>& by_rank) {
  auto entry = by_rank.begin();
  Diagnosis first = read(entry->second);
  first.facts.numbers.rank = entry->first;
  first.message += fmt::format("\n  on rank {}", entry->first);
  while (++entry != by_rank.end()) {
    const Diagnosis other = read(entry->second);
    first.message += fmt::format("\n  and on rank {}, {}", entry->first, other.headline());
    first.facts.numbers.later += 1 + other.facts.numbers.later;
  }
  first.raise();
}

}  // namespace atguard::detail
