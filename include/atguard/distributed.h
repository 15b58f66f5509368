// check() for many ranks. atguard.h leaves this header out, since it needs a LibTorch with c10d.
#pragma once

#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>
#include <atguard/detail/export.h>
#include <atguard/devices.h>

#include <map>
#include <string>
#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>

namespace atguard {
namespace detail {

/// As check(), but gives the error as bytes, or none.
ATGUARD_API std::string take_error();
/// Throws the first rank's error, with the others' in its text.
[[noreturn]] ATGUARD_API void throw_taken_errors(const std::map<int64_t, std::string>& by_rank);

/// The GPU that this process works on, even if it never made that its current one.
ATGUARD_API c10::Device gpu_in_use();

inline bool takes_cpu_tensors(const c10d::Backend& group) {
  return group.getBackendName() != "nccl";
}
inline bool takes_cpu_tensors(c10d::ProcessGroup& group) {
  for (const c10::Device device : group.getDeviceTypes()) {
    if (device.is_cpu()) return takes_cpu_tensors(*group.getBackend(c10::kCPU));
  }
  return false;
}

template <class Group>
c10::Device device_of(Group& group) {
  if (takes_cpu_tensors(group)) return c10::kCPU;
  const std::optional<c10::Device> bound = group.getBoundDeviceId();
  return bound ? *bound : gpu_in_use();
}

template <class Group>
void check_group(Group& group) {
  const c10::Device device = device_of(group);
  const std::string error = take_error();
  std::vector<at::Tensor> message{at::zeros({group.getSize()}, at::kLong)};
  message[0][group.getRank()] = static_cast<int64_t>(error.size());
  message[0] = message[0].to(device);
  group.allreduce(message)->wait();
  const at::Tensor lengths = message[0].cpu();
  const at::Tensor guilty = lengths.nonzero().flatten();
  if (guilty.numel() == 0) return;

  std::map<int64_t, std::string> by_rank;
  for (int64_t i = 0; i < guilty.numel(); ++i) {
    c10d::BroadcastOptions from;
    from.rootRank = guilty[i].item<int64_t>();
    std::string& bytes = by_rank[from.rootRank] = error;
    bytes.resize(lengths[from.rootRank].item<int64_t>());
    const at::Tensor host = at::from_blob(bytes.data(), {std::ssize(bytes)}, at::kByte);
    message[0] = host.to(device);
    group.broadcast(message, from)->wait();
    host.copy_(message[0]);
  }
  throw_taken_errors(by_rank);
}

}  // namespace detail

/// A collective: every rank must call it at the same point. If any rank holds a deferred error,
/// every rank throws that of the lowest such rank, so that all skip the batch together.
inline void check(c10d::Backend& group) { detail::check_group(group); }
inline void check(c10d::ProcessGroup& group) { detail::check_group(group); }

template <class Group>
void check(const c10::intrusive_ptr<Group>& group) {
  check(*group);
}

}  // namespace atguard
