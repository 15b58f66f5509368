#include "src/plan/reads.h"
#include "src/plan/reductions.h"
#include "src/plan/writes.h"
#include "src/rules/legal.h"

namespace atguard {
namespace {

constexpr const char* kRead = "own";
constexpr const char* kWrite = "own; on a GPU for whole rows";
constexpr const char* kOnCpu = "own on CPU";
constexpr Deferral kRandom = Deferral::WaitsToSpareGenerator;
constexpr Deferral kThrows = Deferral::Throws;

// clang-format off
constexpr Rule kRules[] = {
    {"index", "index", legal::subscripts, {plan_index, kRead}},
    {"index_select", "index_select", legal::selection, {plan_index_select, kRead}},
    {"gather", "gather", legal::along_dim, {plan_gather, kRead}},
    {"gather_backward", "+_gather_sparse_backward", legal::along_dim},
    {"take", "take", legal::flat, {plan_take, kRead}},
    {"take_along_dim", "+take_along_dim", legal::broadcast_along, {plan_take_along_dim, kRead}},
    {"embedding", "embedding", legal::rows, {plan_embedding, kRead}},

    {"index_put", "index_put index_put_ _index_put_impl _index_put_impl_", legal::subscripts, {plan_index_put, kWrite}},
    {"scatter", "scatter scatter_", legal::along_dim, {plan_scatter, kWrite}},
    {"scatter_add", "scatter_add scatter_add_", legal::along_dim, {plan_scatter_add, kWrite}},
    {"scatter_reduce", "scatter_reduce scatter_reduce_", legal::along_dim, {plan_scatter_reduce, kOnCpu}},
    {"index_add", "index_add index_add_", legal::added_slices, {plan_index_add, kWrite}},
    {"index_copy", "index_copy index_copy_", legal::slices, {plan_index_copy, kWrite}},
    {"index_fill", "index_fill index_fill_", legal::wrapped_slices, {plan_index_fill, kWrite}},
    {"index_reduce", "index_reduce index_reduce_", legal::reduced_slices, {plan_index_reduce, kOnCpu}},
    {"put", "put put_", legal::flat, {plan_put, kOnCpu}},
    {"masked_scatter", "masked_scatter masked_scatter_", legal::mask_count},
    {"repeat_interleave", "repeat_interleave", legal::repeats, {}, kThrows},
    {"one_hot", "+one_hot", legal::one_hot},

    {"embedding_backward", "embedding_dense_backward +embedding_sparse_backward", legal::gradient_rows, {plan_embedding_backward, kOnCpu}},
    {"embedding_renorm", "embedding_renorm embedding_renorm_", legal::rows},
    {"embedding_bag", "_embedding_bag _embedding_bag_forward_only", legal::bags},
    {"embedding_bag_backward", "_embedding_bag_backward _embedding_bag_dense_backward _embedding_bag_per_sample_weights_backward", legal::bags},
    {"quantized_embedding_bag", "quantized::embedding_bag_byte_rowwise_offsets quantized::embedding_bag_4bit_rowwise_offsets", legal::bags},
    {"segment_reduce", "segment_reduce", legal::segments},
    {"segment_reduce_backward", "_segment_reduce_backward", legal::segments},
    {"grouped_mm", "_grouped_mm _scaled_grouped_mm _scaled_grouped_mm_v2", legal::groups},

    {"cross_entropy", "~cross_entropy_loss", legal::classes},
    {"nll_loss", "~nll_loss_nd nll_loss_forward nll_loss2d_forward", legal::classes},
    {"nll_loss_backward", "nll_loss_backward nll_loss2d_backward", legal::classes},
    {"binary_cross_entropy", "binary_cross_entropy", legal::two_probabilities},
    {"multi_margin_loss", "multi_margin_loss", legal::margin_classes},
    {"multi_margin_loss_backward", "multi_margin_loss_backward", legal::margin_classes},
    {"multilabel_margin_loss", "multilabel_margin_loss_forward", legal::multilabel_classes},
    {"multilabel_margin_loss_backward", "multilabel_margin_loss_backward", legal::multilabel_classes},
    {"ctc_loss", "_ctc_loss _cudnn_ctc_loss", legal::ctc_labels},
    {"ctc_loss_backward", "_ctc_loss_backward", legal::ctc_labels},
    {"use_cudnn_ctc_loss", "_use_cudnn_ctc_loss", legal::left_to_aten},

    {"max_unpool", "max_unpool2d max_unpool3d", legal::unpool},
    {"max_pool3d_backward", "max_pool3d_with_indices_backward", legal::max_pool3d},
    {"adaptive_max_pool2d_backward", "adaptive_max_pool2d_backward", legal::pool2d},
    {"adaptive_max_pool3d_backward", "adaptive_max_pool3d_backward", legal::pool3d},
    {"fractional_max_pool", "fractional_max_pool2d fractional_max_pool3d", legal::pool_samples},
    {"fractional_max_pool2d_backward", "fractional_max_pool2d_backward", legal::pool2d},
    {"fractional_max_pool3d_backward", "fractional_max_pool3d_backward", legal::pool3d},

    {"multinomial", "multinomial", legal::weights, {}, kRandom},
    {"bernoulli", "bernoulli bernoulli_", legal::probability, {}, kRandom},
    {"poisson", "poisson", legal::rate, {}, kRandom},
    {"normal", "normal", legal::deviation, {}, kRandom},
    {"_assert_async", "_assert_async", legal::assertion},

    {"lu_solve", "linalg_lu_solve", legal::lu_pivots},
    {"lu_unpack", "lu_unpack", legal::lu_pivots},
    {"ldl_solve", "linalg_ldl_solve", legal::ldl_pivots},

    {"sparse_coo_tensor", "+sparse_coo_tensor", legal::coordinates, {}, kThrows},
    {"sparse_compressed_tensor", "sparse_compressed_tensor +sparse_csr_tensor +sparse_csc_tensor +sparse_bsr_tensor +sparse_bsc_tensor", legal::compressed, {}, kThrows},
    {"validate_compressed_sparse_indices", "_validate_compressed_sparse_indices", legal::sorted_compressed, {}, kThrows},
    {"convert_indices_from_coo_to_csr", "_convert_indices_from_coo_to_csr", legal::row_numbers},
};
// clang-format on

}  // namespace

std::span<const Rule> all_rules() { return kRules; }

}  // namespace atguard
