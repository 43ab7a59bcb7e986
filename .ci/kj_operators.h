#pragma once

// capnp/blob.h of Cap'n Proto 0.9 uses these, kj/string.h leaves them out in C++20, and Clang does
// not find the reversed member in their place. Only clang-tidy and the fuzzers' build read it.

namespace kj {

class StringPtr;
bool operator==(const char* a, const StringPtr& b);
bool operator!=(const char* a, const StringPtr& b);

}  // namespace kj
