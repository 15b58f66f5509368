#include "bench/allocation.h"

#include <c10/core/CPUAllocator.h>

#include "src/plan/huge_pages.h"

namespace atguard::bench {
namespace {

class AdvisingAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    c10::DataPtr data = stock_->allocate(bytes);
    advise_huge_pages(data.get(), bytes);
    return data;
  }
  c10::DeleterFnPtr raw_deleter() const override { return stock_->raw_deleter(); }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  c10::Allocator* stock_ = c10::GetDefaultCPUAllocator();
};

}  // namespace

void give_everyone_huge_pages() {
  static AdvisingAllocator allocator;
  c10::SetCPUAllocator(&allocator);
}

std::shared_ptr<void> stock_allocation() {
  c10::SetCPUAllocator(c10::GetDefaultCPUAllocator());
  return {nullptr, [](void* /*nothing*/) { give_everyone_huge_pages(); }};
}

}  // namespace atguard::bench
