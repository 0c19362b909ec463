#include <malloc.h>
#include <nss.h>
#include <openssl/crypto.h>
#include <unistd.h>

#include <span>

#include "downscaler/cli/run.hpp"

int main(int argc, char** argv) {
  // Left to adapt, glibc puts pages of lists on the heap, where they leave holes that it cannot give back.
  ::mallopt(M_MMAP_THRESHOLD, 128 * 1024);
  // The resolver's thread needs no heap of its own.
  ::mallopt(M_ARENA_MAX, 1);

  // The program is static, and would crash in a module that was built for the host's own C library or OpenSSL.
  ::__nss_configure_lookup("hosts", "files dns");
  ::OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);

  downscaler::Environment environment;
  for (char** entry = environ; *entry != nullptr; entry = std::next(entry)) {
    const std::string_view text(*entry);
    const auto equals = text.find('=');
    if (equals != std::string_view::npos) environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  const std::span arguments(argv, static_cast<std::size_t>(argc));
  return downscaler::cli::run({arguments.begin(), arguments.end()}, environment);
}
