#include "src/rehearsal/front_c10/parts.h"
#include "src/rehearsal/ops/front.h"

namespace atguard::rehearsal {
namespace {

class GpuGenerator final : public c10::GeneratorImpl {
 public:
  GpuGenerator(at::Generator host, c10::DeviceIndex gpu)
      : GeneratorImpl({c10::kCUDA, gpu}, c10::DispatchKeySet{c10::DispatchKey::CUDA}),
        host_(std::move(host)) {}

  static c10::DeviceType device_type() { return c10::kCUDA; }
  const at::Generator& host() const { return host_; }

  void set_current_seed(uint64_t seed) override { inner().set_current_seed(seed); }
  uint64_t current_seed() const override { return inner().current_seed(); }
  uint64_t seed() override { return inner().seed(); }
  void set_offset(uint64_t offset) override { inner().set_offset(offset); }
  uint64_t get_offset() const override { return inner().get_offset(); }
  void set_state(const c10::TensorImpl& state) override { inner().set_state(state); }
  c10::intrusive_ptr<c10::TensorImpl> get_state() const override { return inner().get_state(); }

 protected:
  GeneratorImpl* clone_impl() const override {
    return new GpuGenerator{host_.clone(), device().index()};
  }

 private:
  c10::GeneratorImpl& inner() const { return *host_.unsafeGetGeneratorImpl(); }

  at::Generator host_;
};

}  // namespace

at::Generator generator_over(at::Generator host, c10::DeviceIndex gpu) {
  return at::make_generator<GpuGenerator>(std::move(host), gpu);
}

void draw_from(const at::Generator& generator, const Draw& kernel) {
  kernel(at::check_generator<GpuGenerator>(generator)->host());
}

std::function<void(const Draw&)> reserve_draws(const at::Generator& generator, const Draw& trial) {
  trial(at::check_generator<GpuGenerator>(generator)->host().clone());
  return [generator](const Draw& kernel) { draw_from(generator, kernel); };
}

}  // namespace atguard::rehearsal
