// The functions that libFuzzer calls. One program serves every target: rota-fuzz --target=NAME.

#include <algorithm>
#include <iostream>
#include <span>

#include "test/fuzz/mutation.h"
#include "test/fuzz/targets.h"

namespace {

const rota::fuzz::Target* chosenTarget = nullptr;

std::string_view textOf(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace

extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t maxSize);

// libFuzzer leaves flags with two dashes to the program.
int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const std::span arguments(*argv, *argc);
  for (const rota::fuzz::Target& target : rota::fuzz::targets()) {
    if (std::ranges::count(arguments, "--target=" + target.name) > 0) {
      chosenTarget = &target;
      return 0;
    }
  }
  std::cerr << "usage: rota-fuzz --target=NAME [LIBFUZZER_FLAG...] [FOLDER... | FILE...]\n";
  std::exit(2);
}

// A Finding is not caught: it aborts the program, and libFuzzer saves the input.
int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  rota::fuzz::check(*chosenTarget, textOf(data, size));
  return 0;
}

// libFuzzer's changes to bytes mostly break the syntax, so half of all are to words and lines.
std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t maxSize,
                                    unsigned seed) {
  rota::sim::Random random(seed);
  if (random.oneIn(2)) {
    return LLVMFuzzerMutate(data, size, maxSize);
  }
  const std::string text = mutated(*chosenTarget, std::string(textOf(data, size)), random);
  return text.copy(reinterpret_cast<char*>(data), maxSize);
}
}
