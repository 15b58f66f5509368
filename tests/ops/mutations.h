// Seeded changes to the arguments of a valid call.
#pragma once

#include "tests/support/dice.h"
#include "tests/support/op_cases.h"

namespace atguard::test {

class Mutant {
 public:
  Mutant(const Overload& op, uint64_t seed) : op_(op), dice_(seed) {
    Arguments arguments = op.sample->make(8);
    vary(arguments);
    stack = op.bind(arguments, at::kCPU);
    for (int64_t left = 1 + dice_.below(2); left > 0;) left -= mutate() ? 1 : 0;
  }

  torch::jit::Stack stack;
  /// What was changed.
  std::string story;
  /// Nothing was changed that the op table speaks of.
  bool legal = true;

 private:
  /// The forms of an op that its one case leaves out.
  void vary(Arguments& arguments) {
    const auto has = [&](const char* name) { return arguments.contains(name); };
    if (dice_.one_in(2)) return;
    story = "other form; ";
    if (op_.row == "quantized_embedding_bag") {
      arguments["pruned_weights"] = true;
      arguments["compressed_indices_mapping"] = at::arange(-1, 7, at::kInt);
    } else if (op_.row == "embedding_bag") {
      arguments["mode"] = dice_.below(3);
      arguments["include_last_offset"] = true;
      arguments["offsets"] = at::arange(0, 9, 4);
    } else if (op_.row == "embedding_bag_backward" &&
               op_.name().find("dense") == std::string::npos) {
      arguments["offset2bag"] = at::empty({0}, at::kLong);
      arguments["offsets"] = at::arange(0, 9, 4);
    } else if (op_.row.starts_with("segment_reduce")) {
      arguments["lengths"] = arguments.extract("offsets").mapped().toTensor().diff();
      arguments["unsafe"] = dice_.one_in(2);
    } else if (op_.row == "grouped_mm") {
      arguments["self"] = at::ones({4, 8});
      arguments["mat2"] = at::ones({8, 4});
    } else if (op_.row == "ldl_solve") {
      arguments["pivots"] = at::tensor({1, -3, -3, 4, 5, 6, -8, -8}, at::kInt).view({1, 8});
    } else if (op_.row == "repeat_interleave") {
      arguments.erase("output_size");
    } else if (op_.row == "multinomial") {
      arguments["num_samples"] = 3;
      arguments["replacement"] = true;
    } else if (has("log_alpha")) {
      arguments["targets"] = arguments["targets"].toTensor().flatten();
    } else if (has("scale_grad_by_freq")) {
      arguments["scale_grad_by_freq"] = true;
    } else if (has("total_weight")) {
      arguments["reduction"] = 0;
      arguments["grad_output"] = at::ones(arguments["target"].toTensor().sizes());
    }
  }

  /// @returns false if the argument that it drew is not one to change.
  bool mutate() {
    const int64_t position = dice_.below(std::ssize(stack));
    const c10::Argument& argument = op_.handle.schema().arguments()[position];
    const std::string& name = argument.name();
    c10::IValue& value = stack[position];
    // The op table leaves the bag sizes that forward saves unchecked.
    if (argument.is_out() || name == "bag_size") return false;
    if (value.isTensor()) {
      value = mutate(name, value.toTensor());
    } else if (value.isOptionalTensorList()) {
      const auto list = value.toOptionalTensorList();
      list.set(0, mutate(name, *list.get(0)));
    } else if (value.isInt() && name != "dtype" && name != "layout" && name != "mode") {
      value = nudged(name, value.toInt());
    } else if (value.isIntList()) {
      const auto list = value.toIntList();
      const int64_t item = dice_.below(static_cast<int64_t>(list.size()));
      list.set(item, nudged(name, list.get(item)));
    } else {
      return false;
    }
    return true;
  }

  int64_t nudged(const std::string& name, int64_t number) {
    number = dice_.pick<int64_t>({number - 1, number + 1, 0, 1000});
    note(false, name, " = ", number);
    return number;
  }

  at::Tensor mutate(const std::string& name, const at::Tensor& tensor) {
    const bool checked = !tensor.is_floating_point() || name == op_.sample->argument;
    switch (dice_.below(checked && tensor.numel() > 0 ? 8 : 4)) {
      case 0:
        note(true, name, " scrambled");
        return dice_.scrambled(tensor, at::kCPU);
      case 1:
      case 2:
        return reshaped(name, tensor);
      case 3:
        return recast(name, tensor);
      case 4:
        return spoil(name, recast(name, tensor));
      default:
        return spoil(name, tensor);
    }
  }

  at::Tensor recast(const std::string& name, const at::Tensor& tensor) {
    const at::ScalarType dtype =
        tensor.is_floating_point() ? dice_.pick({at::kDouble, at::kHalf, at::kBFloat16, at::kLong})
                                   : dice_.pick({at::kLong, at::kInt, at::kShort, at::kChar,
                                                 at::kByte, at::kBool, at::kUInt32, at::kFloat});
    const at::Tensor cast = tensor.to(dtype);
    note(cast.to(at::kDouble).equal(tensor.to(at::kDouble)), name, " as ", dtype);
    return cast;
  }

  at::Tensor reshaped(const std::string& name, const at::Tensor& tensor) {
    Shape sizes = tensor.sizes().vec();
    if (sizes.empty() || dice_.one_in(8)) {
      sizes.insert(sizes.begin(), 1);
    } else if (dice_.one_in(8)) {
      sizes.erase(sizes.begin());
    } else {
      int64_t& size = sizes[dice_.below(tensor.dim())];
      size = dice_.pick<int64_t>({0, 1, size / 2, size + 1, 4 * size});
    }
    note(false, name, " sized ", at::IntArrayRef{sizes});
    if (tensor.numel() == 0) return at::zeros(sizes, tensor.options());
    const int64_t count = c10::multiply_integers(sizes);
    return tensor.flatten()
        .repeat(count / tensor.numel() + 1)
        .slice(0, 0, count)
        .view(sizes)
        .clone();
  }

  at::Tensor spoil(const std::string& name, const at::Tensor& tensor) {
    const bool real = tensor.is_floating_point();
    const at::Tensor values = tensor.to(real ? at::kDouble : at::kLong).flatten().clone();
    for (int64_t left = dice_.pick({1, 1, 1, 2, 3}); left > 0; --left) {
      const int64_t top = real ? 1 : std::min<int64_t>(values.max().item<int64_t>(), 1000);
      const at::Scalar bad =
          real ? at::Scalar{dice_.pick<double>({-1, 0, 1.5, 17, 1e38, NAN, INFINITY})}
               : dice_.pick<int64_t>({-2, -1, 0, 1, top, top + 1, 8, 16, 100, -100, INT32_MAX,
                                      INT32_MIN, (1L << 32) + 1, INT64_MAX, INT64_MIN});
      const int64_t place = dice_.pick({0L, dice_.below(values.numel()), values.numel() - 1});
      values[place] = bad;
      note(false, name, '[', place, "] = ", bad);
    }
    return values.to(tensor.scalar_type()).view(tensor.sizes());
  }

  template <class... Words>
  void note(bool keeps_legal, const Words&... words) {
    legal &= keeps_legal;
    story += c10::str(words..., "; ");
  }

  const Overload& op_;
  Dice dice_;
};

}  // namespace atguard::test
