#include "src/rules/legal.h"

namespace atguard::legal {
namespace {

void demand_unpool(Demands& demands) {
  const int64_t plane =
      c10::multiply_integers(demands.call.arg("output_size").other->toIntVector());
  if (plane > 0) demands.integers("indices", below(Meaning::Plane, plane), "output");
}

/// ATen's backward takes the gradient's batch size on trust, and often the other sizes too.
bool demand_pooled_shapes(Demands& demands, const Tensor& self, int64_t dims) {
  // Fractional pooling refuses a gradient that lacks a dimension itself.
  const bool fractional = demands.call.position("output_size") >= 0;
  if (fractional && demands.call.tensor("grad_output").dim() < self.dim()) return false;
  at::DimVector shape(self.sizes());
  std::fill(shape.end() - dims, shape.end(), kAny);
  return demands.sizes("grad_output", shape, "self") &&
         demands.sizes("indices", demands.call.tensor("grad_output").sizes(), "grad_output");
}

template <int64_t kDims, int64_t kLowest = 0>
void demand_input_plane(Demands& demands) {
  const Tensor& self = demands.call.tensor("self");
  if (self.dim() < kDims || !demand_pooled_shapes(demands, self, kDims)) return;
  const int64_t plane = c10::multiply_integers(self.sizes().slice(self.dim() - kDims));
  demands.integers("indices", between(Meaning::Plane, kLowest, plane - 1, plane));
}

/// A sample is meant to lie in [0, 1), but the kernel subtracts it out again, so any that leaves
/// the sums their precision is safe. PyTorch's own tests pass such samples.
void demand_pool_samples(Demands& demands) {
  const Tensor& samples = demands.call.tensor("random_samples");
  if (!samples.is_floating_point()) return;
  demands.floats("random_samples", samples.abs(), Meaning::Magnitude, {.top = 16});
}

}  // namespace

const Legal unpool{demand_unpool, "indices inside one output plane"};
const Legal pool2d{demand_input_plane<2>, "indices inside one input plane"};
const Legal pool3d{demand_input_plane<3>, "indices inside one input volume"};
const Legal max_pool3d{demand_input_plane<3, -1>, "indices inside one input volume, or -1"};
const Legal pool_samples{demand_pool_samples, "random_samples in [-16, 16]"};

}  // namespace atguard::legal
