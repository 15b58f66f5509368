#include "tests/support/op_cases.h"

#include <ATen/ATen.h>
#include <atguard/op_table.h>

namespace atguard::test {
namespace {

using at::Tensor;
using Ints = std::vector<int64_t>;

constexpr int64_t kWidth = 16;
constexpr double kFar = 1e9;

Tensor below(int64_t size, at::IntArrayRef shape) { return at::randint(size, shape, at::kLong); }
/// Whole numbers, whose sums are exact in any order.
Tensor whole(at::IntArrayRef shape) { return at::randint(1, 4, shape, at::kFloat); }

Arguments slices(int64_t n) {
  const Tensor index = at::randperm(2 * n).slice(0, 0, n).clone();
  const Tensor source = whole({n, kWidth});
  return {{"self", whole({2 * n, kWidth})},
          {"dim", 0},
          {"index", index},
          {"source", source},
          {"values", source},
          {"indices", c10::List<std::optional<Tensor>>{index}},
          {"value", 2},
          {"reduce", "amax"}};
}

Arguments elements(int64_t n, const char* reduce) {
  const Tensor index = at::rand({n / 4, kWidth}).argsort(int64_t{1}).slice(1, 0, 4).contiguous();
  const Tensor source = whole({n / 4, 4});
  return {{"self", whole({n / 4, kWidth})},
          {"dim", 1},
          {"index", index},
          {"indices", index},
          {"src", source},
          {"grad", source},
          {"value", 2},
          {"reduce", reduce}};
}

Arguments flat(int64_t n) {
  return {{"self", whole({2, n})}, {"index", at::randperm(n)}, {"source", whole({n})}};
}

Arguments lookup(int64_t n) {
  const Tensor weight = whole({n, kWidth});
  const Tensor grad = whole({n, kWidth});
  return {{"weight", weight},
          {"self", weight},
          {"indices", below(n, {n})},
          {"grad_output", grad},
          {"grad", grad},
          {"num_weights", n},
          {"padding_idx", -1},
          {"scale_grad_by_freq", false},
          {"max_norm", 1.0},
          {"norm_type", 2.0}};
}

Arguments bags(int64_t n) {
  Arguments args = lookup(n);
  args["grad"] = whole({n / 4, kWidth});
  args.insert({{"offsets", at::arange(0, n, 4)},
               {"offset2bag", at::arange(n).floor_divide(4)},
               {"bag_size", at::full({n / 4}, 4, at::kLong)},
               {"mode", 0},
               {"sparse", false},
               {"maximum_indices", at::zeros({n / 4}, at::kLong)}});
  return args;
}

Arguments packed_bags(int64_t n, const char* pack) {
  Arguments args = bags(n);
  torch::jit::Stack stack{args["weight"]};
  const auto op = c10::Dispatcher::singleton().findSchemaOrThrow(pack, "");
  op.schema().checkAndNormalizeInputs(stack);
  op.callBoxed(stack);
  args["weight"] = stack[0];
  return args;
}

Arguments segments(int64_t n) {
  const Tensor sums = whole({n, kWidth});
  return {{"data", whole({4 * n, kWidth})},
          {"reduce", "sum"},
          {"offsets", at::arange(0, 4 * n + 1, 4)},
          {"grad", sums},
          {"output", sums}};
}

Arguments groups(int64_t n) {
  return {{"self", whole({n, kWidth})},
          {"mat2", whole({2, kWidth, kWidth})},
          {"offs", at::tensor(Ints{n / 2, n}).to(at::kInt)}};
}

Arguments scaled_groups(int64_t n, bool lists) {
  Arguments args = groups(n);
  for (const std::string side : {"a", "b"}) {
    args["scale_" + side] = lists ? c10::IValue{std::vector{whole({n})}} : whole({n});
    args["recipe_" + side] = args["swizzle_" + side] = Ints{0};
  }
  return args;
}

Arguments classes(at::IntArrayRef input, at::IntArrayRef target) {
  return {{"self", at::randn(input)},
          {"target", below(kWidth, target)},
          {"grad_output", at::ones({})},
          {"reduction", 1},
          {"ignore_index", -100},
          {"total_weight", at::ones({})},
          {"p", 1},
          {"margin", 1},
          {"is_target", at::zeros(input)}};
}

Arguments ctc(int64_t n) {
  const Tensor log_probs = at::randn({kWidth, n / 4, kWidth}).log_softmax(2);
  const Tensor targets = below(kWidth - 1, {n / 4, 4}) + 1;
  const Ints frames(n / 4, kWidth);
  const Ints lengths(n / 4, 4);
  const auto [loss, alpha] = at::_ctc_loss(log_probs, targets, frames, lengths);
  return {{"log_probs", log_probs},     {"targets", targets}, {"input_lengths", frames},
          {"target_lengths", lengths},  {"blank", 0},         {"grad", at::ones_like(loss)},
          {"neg_log_likelihood", loss}, {"log_alpha", alpha}, {"deterministic", true},
          {"zero_infinity", false}};
}

template <int64_t kDims, bool kUnpool = false>
Arguments pooling(int64_t n) {
  const Ints two(kDims, 2);
  Ints shape{1, n >> kDims};
  shape.resize(2 + kDims, 4);
  const Tensor input = at::randn(shape);
  const auto [pooled, indices] = kDims == 2 ? at::max_pool2d_with_indices(input, two)
                                            : at::max_pool3d_with_indices(input, two);
  return {{"self", kUnpool ? pooled : input},
          {"indices", indices},
          {"grad_output", pooled},
          {"output_size", Ints(kDims, kUnpool ? 4 : 2)},
          {"kernel_size", two},
          {"stride", two},
          {"padding", Ints(kDims, 0)},
          {"dilation", Ints(kDims, 1)},
          {"ceil_mode", false},
          {"random_samples", at::rand({1, shape[1], kDims})}};
}

Arguments draws(int64_t n) {
  const Tensor p = at::rand({n / 8, 8}) / 2 + 0.25;
  return {{"self", p},   {"p", p},           {"std", p},      {"target", p},
          {"mean", 0.0}, {"num_samples", 1}, {"reduction", 0}};
}

Arguments pivots(int64_t n) {
  const Tensor matrix = at::eye(8).repeat({n / 8, 1, 1});
  const Tensor order = at::arange(1, 9, at::kInt).repeat({n / 8, 1});
  return {{"LU", matrix},    {"LD", matrix},       {"LU_data", matrix},
          {"pivots", order}, {"LU_pivots", order}, {"B", whole({n / 8, 8, 2})}};
}

Arguments compressed(int64_t n, at::Layout layout) {
  const bool blocks = layout == at::kSparseBsr || layout == at::kSparseBsc;
  const Tensor starts = at::arange(n + 1);
  const Tensor places = at::randperm(n);
  Arguments args{{"values", blocks ? whole({n, 1, 1}) : whole({n})},
                 {"size", Ints{n, n}},
                 {"layout", layout},
                 {"dtype", at::kFloat},
                 {"is_crow", true},
                 {"cdim", n},
                 {"dim", n},
                 {"nnz", n}};
  for (const char* name :
       {"compressed_indices", "crow_indices", "ccol_indices", "compressed_idx"}) {
    args[name] = starts;
  }
  for (const char* name : {"plain_indices", "col_indices", "row_indices", "plain_idx"}) {
    args[name] = places;
  }
  return args;
}

// clang-format off
constexpr OpCase kCases[] = {
    {" index index_put _index_put_impl ", slices, "index", kFar},
    {" index_select index_add index_copy index_fill index_reduce ", slices, "index", kFar},
    {" gather _gather_sparse_backward take_along_dim scatter scatter_add ", [](int64_t n) { return elements(n, "add"); }, "index", kFar},
    {" scatter_reduce ", [](int64_t n) { return elements(n, "mean"); }, "index", -1},
    {" take put ", flat, "index", -kFar},
    {" masked_scatter ", [](int64_t n) { return Arguments{{"self", whole({n})}, {"mask", at::arange(n).remainder(2).eq(0)}, {"source", whole({n / 2})}}; }, "mask", 1},
    {" repeat_interleave ", [](int64_t n) { return Arguments{{"repeats", at::full({n}, 2, at::kLong)}, {"output_size", 2 * n}}; }, "repeats", 3},
    {" one_hot ", [](int64_t n) { return Arguments{{"self", below(kWidth, {n})}, {"num_classes", kWidth}}; }, "self", kWidth},
    {" embedding embedding_dense_backward embedding_sparse_backward embedding_renorm ", lookup, "indices", kFar},
    {" _embedding_bag _embedding_bag_forward_only _embedding_bag_backward _embedding_bag_dense_backward _embedding_bag_per_sample_weights_backward ", bags, "indices", kFar},
    {" embedding_bag_byte_rowwise_offsets ", [](int64_t n) { return packed_bags(n, "quantized::embedding_bag_byte_prepack"); }, "indices", kFar},
    {" embedding_bag_4bit_rowwise_offsets ", [](int64_t n) { return packed_bags(n, "quantized::embedding_bag_4bit_prepack"); }, "offsets", kFar},
    {" segment_reduce _segment_reduce_backward ", segments, "offsets", kFar},
    {" _grouped_mm ", groups, "offs", 1},
    {" _scaled_grouped_mm ", [](int64_t n) { return scaled_groups(n, false); }, "offs", kFar, false},
    {" _scaled_grouped_mm_v2 ", [](int64_t n) { return scaled_groups(n, true); }, "offs", kFar, false},
    {" cross_entropy_loss nll_loss_nd nll_loss_forward nll_loss_backward multi_margin_loss multi_margin_loss_backward ", [](int64_t n) { return classes({n, kWidth}, {n}); }, "target", kWidth},
    {" nll_loss2d_forward nll_loss2d_backward ", [](int64_t n) { return classes({2, kWidth, 2, n / 4}, {2, 2, n / 4}); }, "target", -1},
    {" multilabel_margin_loss_forward multilabel_margin_loss_backward ", [](int64_t n) { return classes({n / 8, kWidth}, {n / 8, kWidth}); }, "target", -2},
    {" _ctc_loss _ctc_loss_backward ", ctc, "targets", kWidth},
    {" _cudnn_ctc_loss ", ctc, "targets", kWidth, false},
    {" max_unpool2d ", pooling<2, true>, "indices", 16},
    {" max_unpool3d ", pooling<3, true>, "indices", 64},
    {" adaptive_max_pool2d_backward fractional_max_pool2d_backward ", pooling<2>, "indices", 16},
    {" max_pool3d_with_indices_backward adaptive_max_pool3d_backward fractional_max_pool3d_backward ", pooling<3>, "indices", 64},
    {" fractional_max_pool2d ", pooling<2>, "random_samples", -17},
    {" fractional_max_pool3d ", pooling<3>, "random_samples", -17},
    {" binary_cross_entropy bernoulli ", draws, "self", 1.5},
    {" multinomial poisson normal ", draws, "self", -1},
    {" _assert_async ", [](int64_t) { return Arguments{{"self", at::ones({})}, {"assert_msg", "it holds"}}; }, "self", 0},
    {" linalg_lu_solve lu_unpack linalg_ldl_solve ", pivots, "pivots", 9},
    {" sparse_coo_tensor ", [](int64_t n) { return Arguments{{"indices", below(n, {2, n})}, {"values", whole({n})}, {"size", Ints{n, n}}, {"layout", at::kSparse}}; }, "indices", -1},
    {" sparse_compressed_tensor sparse_csr_tensor _validate_compressed_sparse_indices ", [](int64_t n) { return compressed(n, at::kSparseCsr); }, "plain_idx", -1},
    {" sparse_csc_tensor ", [](int64_t n) { return compressed(n, at::kSparseCsc); }, "compressed_idx", 0},
    {" sparse_bsr_tensor ", [](int64_t n) { return compressed(n, at::kSparseBsr); }, "plain_idx", -1},
    {" sparse_bsc_tensor ", [](int64_t n) { return compressed(n, at::kSparseBsc); }, "compressed_idx", kFar},
    {" _convert_indices_from_coo_to_csr ", [](int64_t n) { return Arguments{{"self", at::arange(n)}, {"size", n}}; }, "self", kFar},
};
// clang-format on

const OpCase& case_for(const std::string& qualified) {
  const std::string name = qualified.substr(qualified.rfind(':') + 1);
  const std::string word = c10::str(' ', name.substr(0, name.find_last_not_of('_') + 1), ' ');
  const auto* found = std::ranges::find_if(kCases, [&](const OpCase& sample) {
    return sample.ops.find(word) != std::string_view::npos;
  });
  TORCH_CHECK(found != std::end(kCases), qualified, " has no row in op_cases.cpp");
  return *found;
}

c10::IValue copy_for(const c10::Argument& argument, c10::IValue value, c10::Device device) {
  const auto move = [&](const Tensor& tensor) {
    return tensor.to(device, tensor.scalar_type(), false, true);
  };
  if (argument.type()->kind() == c10::TensorType::Kind) {
    if (value.isIntList()) value = at::tensor(value.toIntVector());
    if (value.isScalar()) value = at::scalar_tensor(value.toScalar(), at::kFloat);
  }
  if (value.isTensor()) return move(value.toTensor());
  if (!value.isOptionalTensorList()) return value;
  return c10::List<std::optional<Tensor>>{move(*value.toOptionalTensorList().get(0))};
}

/// ATen wants an `out` to have the dtype that the op would give.
at::ScalarType out_dtype(const std::string& op, const std::string& argument) {
  const auto has = [&](const char* word) { return op.find(word) != std::string::npos; };
  const bool integer = has("multinomial") || has("repeat_interleave") || has("_convert_") ||
                       argument == "indices" || (has("embedding_bag") && argument > "out0");
  return integer ? at::kLong : at::kFloat;
}

}  // namespace

torch::jit::Stack Overload::bind(const Arguments& arguments, c10::Device device) const {
  torch::jit::Stack stack;
  for (const c10::Argument& argument : handle.schema().arguments()) {
    const auto given = arguments.find(argument.name());
    if (argument.is_out()) {
      // This op alone writes to its `out` without sizing it.
      const auto sizes = row == "binary_cross_entropy" ? stack[0].toTensor().sizes().vec()
                                                       : std::vector<int64_t>{0};
      stack.emplace_back(
          at::zeros(sizes, at::device(device).dtype(out_dtype(name(), argument.name()))));
    } else if (given != arguments.end()) {
      stack.push_back(copy_for(argument, given->second, device));
    } else if (argument.name() == "device") {
      stack.emplace_back(device);
    } else {
      TORCH_CHECK(argument.default_value() || argument.type()->kind() == c10::OptionalType::Kind,
                  "the case of ", name(), " lacks ", argument.name());
      stack.push_back(argument.default_value().value_or(c10::IValue{}));
    }
  }
  return stack;
}

torch::jit::Stack Overload::call(const torch::jit::Stack& arguments) const {
  // In LibTorch 2.11 a boxed op with several `out` tensors needs a second owner of them.
  torch::jit::Stack stack = arguments;
  handle.callBoxed(stack);
  return stack;
}

std::vector<Overload> all_overloads() {
  std::vector<Overload> all;
  for (const GuardedOp& row : guarded_ops()) {
    if (row.legal.starts_with("not checked")) continue;
    for (const std::string& name : row.overloads) {
      const size_t dot = std::min(name.find('.'), name.size());
      const std::string base = name.substr(0, dot);
      const std::string overload = name.substr(std::min(dot + 1, name.size()));
      all.push_back({c10::Dispatcher::singleton().findSchemaOrThrow(base.c_str(), overload.c_str()),
                     &case_for(base), row.name, row.deferred});
    }
  }
  return all;
}

Arguments spoiled(const OpCase& sample, int64_t n) {
  Arguments arguments = sample.make(n);
  arguments.at(sample.argument).toTensor().view(-1)[-1] = sample.bad;
  return arguments;
}

}  // namespace atguard::test
