// Prints the listing of a source tree's schemas, for test/compat/record-schemas.

#include <iostream>

#include "test/compat/lister/listing.h"

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: list-schemas SOURCE_DIR\n";
    return 2;
  }
  using namespace rota::compat;
  return std::cout << toText(listingOf(schemasUnder(argv[1]))) << std::flush ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "list-schemas: " << error.what() << '\n';
  return 1;
}
