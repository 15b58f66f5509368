// The list in index(x, {a, b}), in each of the forms that ATen takes.
#pragma once

#include <ATen/TensorIndexing.h>
#include <atguard/detail/checked.h>
#include <c10/util/SmallVector.h>

#include <algorithm>

namespace atguard::detail {

using IndexList = c10::List<std::optional<at::Tensor>>;
using at::indexing::TensorIndex;

/// One entry between the braces, for a table of device type D.
template <class D>
struct Subscript {
  template <class T>
    requires std::is_constructible_v<TensorIndex, const T&>
  Subscript(const T& value) : index(value) {}
  Subscript(const Indices& indices) : index(Access::values(indices)) {}
  Subscript(const MaybeTensor& tensor) : index(tensor ? TensorIndex{*tensor} : std::nullopt) {}
  template <class E>
  Subscript(const TensorOn<E>& tensor) : index(tensor.unwrap()) {
    one_device<TensorOn<D>, TensorOn<E>>();
  }

  TensorIndex index;
};

/// A list of tensors and nullopt means what it does to at::index, where nullopt takes a whole
/// dimension. Any other list means what it does to Tensor::index.
template <class D>
class Subscripts {
 public:
  Subscripts(const IndexList& list) : list_(list) {}
  Subscripts(c10::ArrayRef<TensorIndex> indices) : indices_(indices.begin(), indices.end()) {}
  Subscripts(const std::vector<TensorIndex>& indices) : indices_(indices.begin(), indices.end()) {}
  Subscripts(std::initializer_list<Subscript<D>> entries) {
    const auto plain = [](const Subscript<D>& entry) {
      return entry.index.is_tensor() || entry.index.is_none();
    };
    if (!std::all_of(entries.begin(), entries.end(), plain)) {
      for (const Subscript<D>& entry : entries) indices_.push_back(entry.index);
      return;
    }
    list_.emplace().reserve(entries.size());
    for (const auto& [index] : entries) {
      list_->push_back(index.is_none() ? MaybeTensor{} : index.tensor());
    }
  }

  /// For the forms that ATen has only for a list of tensors.
  const IndexList& list(const char* form) const {
    TORCH_CHECK_TYPE(list_, "atguard: ", form, " takes only tensors and nullopt as indices");
    return *list_;
  }

  at::Tensor read(const at::Tensor& self, Site site) const {
    const Scope scope{site, indices_};
    return list_ ? at::_ops::index_Tensor::call(self, *list_) : self.index(indices_);
  }

  at::Tensor& write(at::Tensor& self, const at::Tensor& values, bool accumulate, Site site) const {
    const Scope scope{site, indices_};
    if (!list_ && !accumulate) return self.index_put_(indices_, values);
    return at::_ops::index_put_::call(self, list("accumulate"), values, accumulate);
  }

  at::Tensor& write(at::Tensor& self, const at::Scalar& value, Site site) const {
    auto indices = indices_;
    for (size_t i = 0; list_ && i < list_->size(); ++i) {
      const MaybeTensor entry = list_->get(i);
      indices.push_back(entry && entry->defined() ? TensorIndex{*entry} : at::indexing::Slice{});
    }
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
  std::optional<IndexList> list_;
  c10::SmallVector<TensorIndex, 2> indices_;
};

template <class Self>
using SubscriptsOf = Subscripts<KindOf<Self>>;

}  // namespace atguard::detail
