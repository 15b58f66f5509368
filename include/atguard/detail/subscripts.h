// The list in index(x, {a, b}), in each of the forms that ATen takes.
#pragma once

#include <ATen/TensorIndexing.h>
#include <atguard/detail/checked.h>
#include <c10/util/SmallVector.h>

namespace atguard::detail {

using IndexList = c10::List<std::optional<at::Tensor>>;
using at::indexing::TensorIndex;

/// One entry between the braces, for a table of device type D.
template <class D>
struct Subscript {
  template <class T>
    requires std::is_constructible_v<TensorIndex, const T&>
  Subscript(const T& value) : index(value) {}  // NOLINT(modernize-pass-by-value): may be "...".
  Subscript(const Indices& indices) : index(Access::values(indices)) {}
  Subscript(const MaybeTensor& tensor) : index(tensor ? TensorIndex{*tensor} : std::nullopt) {}
  template <class E>
  Subscript(const TensorOn<E>& tensor) : index(tensor.unwrap()) {
    one_device<TensorOn<D>, TensorOn<E>>();
  }

  TensorIndex index;
};

/// An entry that both at::index and Tensor::index take.
template <class T>
concept SharedEntry = AnyIndex<T> || std::is_same_v<T, std::nullopt_t>;

/// Entries that at::index takes mean what they do there, where nullopt takes a whole dimension.
/// Any others mean what they do to Tensor::index, where it adds one.
template <class D>
class Subscripts {
 public:
  Subscripts(const IndexList& list) : list_(list) {}
  Subscripts(c10::ArrayRef<TensorIndex> indices) : indices_(indices.begin(), indices.end()) {}
  Subscripts(const std::vector<TensorIndex>& indices) : indices_(indices.begin(), indices.end()) {}
  template <class... Entries>
    requires(std::is_constructible_v<Subscript<D>, const Entries&> && ...)
  Subscripts(const Entries&... entries) {
    if constexpr (((SharedEntry<Entries> || std::is_same_v<Entries, MaybeTensor>) && ...)) {
      list_.emplace().reserve(sizeof...(entries));
      (add_to_list(Subscript<D>{entries}.index), ...);
    } else {
      (indices_.push_back(Subscript<D>{entries}.index), ...);
    }
  }

  /// For the forms that ATen has only for a list of tensors.
  const IndexList& list(const char* form) const {
    TORCH_CHECK_TYPE(list_, "atguard: ", form, " takes only tensors and nullopt as indices");
    return *list_;
  }

  at::Tensor read(const at::Tensor& self, Site site) const {
    const Scope scope{site, indices_};
    if (!list_) return self.index(indices_);
    return has_flag_ ? self.index(as_indices()) : at::_ops::index_Tensor::call(self, *list_);
  }

  at::Tensor& write(at::Tensor& self, const at::Tensor& values, bool accumulate, Site site) const {
    const Scope scope{site, indices_};
    if (!list_ && !accumulate) return self.index_put_(indices_, values);
    if (accumulate) return at::_ops::index_put_::call(self, list("accumulate"), values, true);
    if (has_flag_) return self.index_put_(as_indices(), values);
    // Tensor::index_put_ drops the leading dimensions of length 1, which may be too many.
    const bool surplus = values.dim() > 0 && values.sym_size(0) == 1;
    return at::_ops::index_put_::call(
        self, *list_,
        surplus ? values.view_symint(at::indexing::slicePrefix1sSize(values.sym_sizes())) : values,
        false);
  }

  at::Tensor& write(at::Tensor& self, const at::Scalar& value, Site site) const {
    const auto indices = as_indices();
    const Scope scope{site, indices};
    return self.index_put_(indices, value);
  }

  at::Tensor write_copy(const at::Tensor& self, const at::Tensor& values, bool accumulate,
                        Site site) const {
    if (list_) return checked<at::_ops::index_put>(site, self, *list_, values, accumulate);
    at::Tensor copy = self.clone();
    return write(copy, values, accumulate, site);
  }

 private:
  void add_to_list(const TensorIndex& index) {
    if (index.is_none()) return list_->push_back(MaybeTensor{});
    const at::Tensor& tensor = index.tensor();
    has_flag_ |= tensor.defined() && tensor.dim() == 0 &&
                 (tensor.scalar_type() == at::kBool || tensor.scalar_type() == at::kByte);
    list_->push_back(tensor);
  }

  c10::SmallVector<TensorIndex, 2> as_indices() const {
    auto indices = indices_;
    for (size_t i = 0; list_ && i < list_->size(); ++i) {
      const MaybeTensor entry = list_->get(i);
      indices.push_back(entry && entry->defined() ? TensorIndex{*entry} : at::indexing::Slice{});
    }
    return indices;
  }

  std::optional<IndexList> list_;
  /// The list has a 0-dim mask, to which only Tensor::index gives a meaning.
  bool has_flag_ = false;
  c10::SmallVector<TensorIndex, 2> indices_;
};

/// For a drop-in that stands both for a function of at:: and for a method of Tensor.
template <class D>
struct UnambiguousSubscripts : Subscripts<D> {
  template <class... Entries>
    requires std::is_constructible_v<Subscripts<D>, const Entries&...>
  UnambiguousSubscripts(const Entries&... entries) : Subscripts<D>(entries...) {
    static_assert(
        !((SharedEntry<Entries> && ...) && (std::is_same_v<Entries, std::nullopt_t> || ...)),
        "atguard: among tensors alone, None (nullopt) takes a whole dimension in at::index but "
        "adds one in Tensor::index. Write {Slice(), i} to take it, or {TensorIndex(None), i} to "
        "add one");
  }
};

template <class Self>
using SubscriptsOf = Subscripts<KindOf<Self>>;
template <class Self>
using UnambiguousSubscriptsOf = UnambiguousSubscripts<KindOf<Self>>;

}  // namespace atguard::detail
