#include "tools/rotad/job_keys.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include "core/wording.h"
#include "rpc/random_name.h"
#include "rpc/tls/openssl.h"

namespace rota {
namespace {

// Of the quick kinds of key, OpenSSH 9.2 reads only this one in the form that OpenSSL writes.
constexpr std::string_view kSshKeyType = "ecdsa-sha2-nistp256";

/// As in an id_*.pub file; RFC 5656 has the form.
std::string sshPublicKeyOf(const EVP_PKEY& key) {
  std::array<unsigned char, 65> point{};
  std::size_t size = 0;
  tls::check(EVP_PKEY_get_octet_string_param(&key, OSSL_PKEY_PARAM_PUB_KEY, point.data(),
                                             point.size(), &size) == 1);
  std::vector<unsigned char> blob;
  const auto append = [&blob](const auto& field) {
    blob.insert(blob.end(), {0, 0, 0, static_cast<unsigned char>(field.size())});
    blob.insert(blob.end(), field.begin(), field.end());
  };
  append(kSshKeyType);
  append(std::string_view("nistp256"));
  append(point);
  std::vector<unsigned char> text(blob.size() * 2);
  const int length = EVP_EncodeBlock(text.data(), blob.data(), static_cast<int>(blob.size()));
  return concat(kSshKeyType, " ", std::string(text.begin(), text.begin() + length));
}

}  // namespace

JobKeys drawJobKeys() {
  const auto draw = [] { return tls::own(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")); };
  const auto user = draw();
  const auto host = draw();
  return {.userKey = tls::toPem(*user),
          .userPublicKey = sshPublicKeyOf(*user),
          .hostKey = tls::toPem(*host),
          .hostPublicKey = sshPublicKeyOf(*host),
          .token = randomName()};
}

}  // namespace rota
