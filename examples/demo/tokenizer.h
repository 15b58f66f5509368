#pragma once

#include <torch/types.h>

#include <cctype>
#include <istream>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

/// In lower case and without punctuation.
inline std::vector<std::string> read_words(std::istream& text) {
  std::vector<std::string> words;
  for (std::string word; text >> word;) {
    std::erase_if(word, [](unsigned char letter) { return std::ispunct(letter) != 0; });
    for (char& letter : word) letter = static_cast<char>(std::tolower(letter & 0xFF));
    if (!word.empty()) words.push_back(word);
  }
  return words;
}

/// Gives each new word the next id.
class Tokenizer {
 public:
  torch::Tensor encode(std::span<const std::string> words) {
    std::vector<int64_t> encoded;
    for (const std::string& word : words) {
      encoded.push_back(ids_.try_emplace(word, size()).first->second);
    }
    return torch::tensor(encoded);
  }

  int64_t size() const { return std::ssize(ids_); }

 private:
  std::unordered_map<std::string, int64_t> ids_;
};
