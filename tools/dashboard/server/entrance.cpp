#include "tools/dashboard/server/entrance.h"

#include <openssl/x509.h>
#include <unistd.h>

#include <climits>

#include "core/wording.h"
#include "plugins/local/common/posix.h"
#include "plugins/this_machine.h"
#include "rpc/server/authority.h"
#include "rpc/server/listener.h"
#include "tools/dashboard/server/host_names.h"

namespace rota::dashboard {
namespace {

std::string hostForLinks(const std::string& listening) {
  return listening == "0.0.0.0" || listening == "::" ? hostName() : listening;
}

[[noreturn]] void refuseCertificate(const std::filesystem::path& file, const std::string& cause) {
  throw ProgramError(kExitUsage, concat("cannot use the certificate ", file.string(), ": ", cause),
                     "It must hold, in PEM, a key without a passphrase, the key's certificate, and "
                     "then any of its issuers.");
}

tls::Pem givenCertificate(const std::filesystem::path& file) {
  const auto text = local::readFile(std::filesystem::weakly_canonical(file));
  if (!text) {
    refuseCertificate(file, local::describeErrno(errno));
  }
  tls::Pem pem = tls::Pem::parse(*text);
  if (!pem.key || pem.certificates.empty()) {
    refuseCertificate(file, pem.key ? "it has no certificate" : "it has no key that can be read");
  }
  if (X509_check_private_key(pem.certificates.front().get(), pem.key.get()) != 1) {
    refuseCertificate(file, "its key is not that of its first certificate");
  }
  return pem;
}

/// It is kept, since browsers remember the one that a user has accepted.
tls::Pem ownCertificate(const std::string& host, const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / (host + ".pem");
  tls::Pem kept = tls::Pem::parse(folder.empty() ? "" : local::readFile(file).value_or(""));
  if (kept.key && !kept.certificates.empty()) {
    return kept;
  }
  const std::string made = selfSignedPem(concat(isNumeric(host) ? "IP:" : "DNS:", host));
  if (!folder.empty() && !local::publishFile(file, made, geteuid())) {
    local::throwErrno("write", file);
  }
  return tls::Pem::parse(made);
}

std::string fingerprintOf(const X509& certificate) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  std::array<char, std::size_t{3} * EVP_MAX_MD_SIZE> text{};
  tls::check(X509_digest(&certificate, EVP_sha256(), digest.data(), &size) == 1 &&
             OPENSSL_buf2hexstr_ex(text.data(), text.size(), nullptr, digest.data(), size, ':') ==
                 1);
  return text.data();
}

}  // namespace

std::vector<Flag> flagsOf(Naming& naming) {
  return {{"--dashboard-host", "NAME", "By which browsers reach it (default: this machine's)",
           into(naming.host, parseHostName)},
          {"--dashboard-certificate", "FILE",
           "Its key and certificates, in PEM (default: self-signed, off loopback)",
           into(naming.certificate)}};
}

Entrance entranceAt(int socket, const std::string& host, const Naming& naming,
                    const std::filesystem::path& folder) {
  Entrance entrance{{.address = {naming.host.empty() ? hostForLinks(host) : naming.host,
                                 localAddressOf(socket).port},
                     .tls = !naming.certificate.empty() || !listensOnLoopback(socket),
                     .loginFile = folder.empty() ? folder : folder / "logins.json"}};
  if (entrance.site.tls) {
    const tls::Pem pem = naming.certificate.empty()
                             ? ownCertificate(entrance.site.address.host, folder)
                             : givenCertificate(naming.certificate);
    HttpServer::Identity identity{tls::toPem(*pem.key), ""};
    for (const auto& certificate : pem.certificates) {
      identity.certificates += tls::toPem(*certificate);
    }
    entrance.identity = std::move(identity);
    entrance.site.certificate = fingerprintOf(*pem.certificates.front());
  }
  return entrance;
}

}  // namespace rota::dashboard
