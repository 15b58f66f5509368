#include "src/rehearsal/machine/bodies.h"

#include <cxxabi.h>

#include <atomic>
#include <cstring>
#include <numeric>

#include "src/rehearsal/machine/controls.h"
#include "src/rehearsal/machine/failure.h"
#include "src/rehearsal/machine/memory.h"

namespace atguard::rehearsal {
namespace {

constinit std::atomic<ThreadOrder> thread_order{ThreadOrder::Forward};

/// A step that visits each of `count` threads once, going round.
int64_t step_between_threads(int64_t count) {
  if (thread_order == ThreadOrder::Forward) return 1;
  if (thread_order == ThreadOrder::Reverse) return count - 1;
  int64_t step = count * 5 / 8;
  while (std::gcd(step, count) != 1) ++step;
  return step;
}

template <class Body>
void run_grid(const Body& body, int64_t count) {
  const int64_t step = step_between_threads(count);
  for (int64_t i = 0, id = count - 1; i < count; ++i) {
    id += id + step < count ? step : step - count;
    body(kernels::Thread{id, count});
  }
}

/// Turns each address into this GPU's live memory into one that the host can use. No number is
/// taken for one unless all of its 64 bits agree. Other device addresses stay, and fault if used.
void open_addresses(void* body, size_t bytes, int gpu) {
  for (size_t offset = 0; offset + sizeof(void*) <= bytes; offset += sizeof(void*)) {
    void* const word = static_cast<char*>(body) + offset;
    void* address = nullptr;
    std::memcpy(static_cast<void*>(&address), word, sizeof(address));
    if (gpu_of(address) != gpu || !allocation_of(address, 0)) continue;
    address = host_address(address);
    std::memcpy(word, static_cast<void*>(&address), sizeof(address));
  }
}

template <class... Bodies>
BodyReader reader_among(const std::string& kernel, const std::variant<Bodies...>* /*list*/) {
  BodyReader found = nullptr;
  const auto consider = [&]<class Body>(const Body* /*type*/) {
    if (!kernel.ends_with(demangled(typeid(Body).name()).insert(0, 1, '(') + ')')) return;
    found = [](const void* body) { return kernels::Kernel{*static_cast<const Body*>(body)}; };
  };
  (consider(static_cast<const Bodies*>(nullptr)), ...);
  return found;
}

}  // namespace

void launch_body(Stream stream, int64_t blocks, const kernels::Kernel& kernel) {
  require(blocks > 0, Code::InvalidConfiguration);
  std::visit(
      [&](auto body) {
        open_addresses(&body, sizeof(body), stream.gpu);
        enqueue(stream, [=] { run_grid(body, blocks * kernels::kBlockThreads); });
      },
      kernel);
}

BodyReader body_reader_for(const char* kernel_name) {
  if (std::strstr(kernel_name, "atguard") == nullptr) return nullptr;
  return reader_among(demangled(kernel_name), static_cast<const kernels::Kernel*>(nullptr));
}

std::string demangled(const char* name) {
  const std::unique_ptr<char, void (*)(void*)> text{
      abi::__cxa_demangle(name, nullptr, nullptr, nullptr), std::free};
  return text ? text.get() : name;
}

void set_thread_order(ThreadOrder order) { thread_order = order; }

}  // namespace atguard::rehearsal
