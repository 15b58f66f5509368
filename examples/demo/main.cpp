// Trains a small model to predict the next word of a text, then evaluates it on the text's end.
// The tokenizer keeps growing after the model is built, as happens when tokens are added.
//
// The default text opens Isaac Newton's Opticks (1730), which is in the public domain.
#include <atguard/atguard.h>
#include <torch/torch.h>

#include <fstream>
#include <iostream>

#include "examples/demo/tokenizer.h"
#include "examples/models/transformer.h"

constexpr int64_t kLength = 8;

/// `windows` is [batch, kLength + 1]: each word but the last predicts the next.
torch::Tensor loss_of(Transformer& model, const torch::Tensor& windows) {
  const auto logits = model(windows.slice(1, 0, -1));
  return torch::nn::functional::cross_entropy(logits, windows.slice(1, 1).flatten());
}

void train(Transformer& model, const torch::Tensor& ids) {
  torch::optim::Adam optimizer{model->parameters(), 0.01};
  const auto windows = ids.unfold(0, kLength + 1, 1);
  for (int step = 0; step <= 400; ++step) {
    optimizer.zero_grad();
    const auto loss =
        loss_of(model, windows.index({torch::randint(windows.size(0), {32}, ids.options())}));
    loss.backward();
    optimizer.step();
    if (step % 200 == 0) std::cout << "step " << step << ": loss " << loss.item<float>() << '\n';
  }
}

void evaluate(Transformer& model, const torch::Tensor& ids) {
  const torch::NoGradGuard no_grad;
  const auto batches = ids.unfold(0, kLength + 1, kLength).split(1);
  size_t skipped = 0;
  for (const auto& batch : batches) {
    try {
      loss_of(model, batch);
    } catch (const atguard::IndexError& error) {
      if (skipped++ == 0) std::cout << error.msg() << '\n';
    }
  }
  std::cout << "evaluated " << batches.size() - skipped << " batches, skipped " << skipped << '\n';
}

int main(int argc, char** argv) {
  const char* path = argc > 1 ? argv[1] : DEFAULT_TEXT;
  std::ifstream file{path};
  const std::vector<std::string> words = read_words(file);
  const size_t held_out = std::min<size_t>(words.size() / 10, 4000);
  if (held_out <= kLength) {
    std::cerr << path << ": expected a text file of at least " << 10 * (kLength + 1) << " words\n";
    return 1;
  }

  atguard::Guard guard;

  const torch::Device device = atguard::best_device();
  torch::manual_seed(1);
  Tokenizer tokenizer;
  const auto known = tokenizer.encode(std::span{words}.first(words.size() - held_out));
  std::cout.precision(3);
  std::cout << "training on " << device << ": " << known.numel() << " words, " << tokenizer.size()
            << " distinct\n";
  Transformer model{tokenizer.size(), kLength, 32};
  model->to(device);
  guard.watch(model);
  train(model, known.to(device));
  evaluate(model, tokenizer.encode(std::span{words}.last(held_out)).to(device));
}
