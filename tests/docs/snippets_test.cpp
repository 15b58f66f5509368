#include <filesystem>
#include <fstream>
#include <sstream>

#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

const std::filesystem::path kRoot{ATGUARD_SOURCE_DIR};

std::string without_spaces(std::string text) {
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return text;
}

std::string compiled_code() {
  std::ostringstream code;
  for (const char* folder : {"examples", "include", "src", "tests"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator{kRoot / folder}) {
      const auto extension = entry.path().extension();
      if (extension == ".cpp" || extension == ".h") code << std::ifstream{entry.path()}.rdbuf();
    }
  }
  return without_spaces(code.str());
}

/// The C++ blocks of a page. A line `// ...` stands for code left out, and so splits a block.
std::vector<std::string> snippets_of(const std::filesystem::path& path) {
  std::vector<std::string> snippets;
  std::ifstream page{path};
  bool inside = false;
  for (std::string line; std::getline(page, line);) {
    line.erase(0, line.find_first_not_of(' '));
    if (line.starts_with("```")) inside = line == "```cpp";
    if (!inside) continue;
    if (line == "```cpp" || line.ends_with("// ...")) {
      snippets.emplace_back();
    } else {
      snippets.back() += line + '\n';
    }
  }
  return snippets;
}

}  // namespace

TEST(Manual, EverySnippetIsCompiledCode) {
  std::vector<std::filesystem::path> pages{kRoot / "README.md"};
  for (const auto& entry : std::filesystem::directory_iterator{kRoot / "docs"}) {
    if (entry.path().extension() == ".md") pages.push_back(entry.path());
  }
  const std::string code = compiled_code();
  int count = 0;
  for (const auto& page : pages) {
    for (const std::string& snippet : snippets_of(page)) {
      EXPECT_TRUE(code.find(without_spaces(snippet)) != std::string::npos) << page << '\n'
                                                                           << snippet;
      ++count;
    }
  }
  EXPECT_GT(count, 0);
}

}  // namespace atguard::test
