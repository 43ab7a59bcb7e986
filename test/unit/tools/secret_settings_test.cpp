#include "tools/rota/secret_settings.h"

#include <gtest/gtest.h>

namespace rota {
namespace {

std::string settingsIn(std::string_view text, const std::string& name = "blob",
                       bool insist = false) try {
  std::string all;
  for (const auto& [key, value] : parseSecretSettings(text, name, insist)) {
    all += key + "=" + value + "|";
  }
  return all;
} catch (const std::invalid_argument& error) {
  return error.what();
}

TEST(SecretSettings, AreReadAsPeopleSaveThem) {
  for (const char* text : {
           "type=s3\naccess_key=a+b/c==#1",
           "\xef\xbb\xbf# mine\r\n\r\n  type = s3 \r\n\tACCESS-KEY\t= a+b/c==#1\r\n",
           "type\u00a0=\u00a0s3\naccess_key=a+b/c==#1\u00a0",
           "type='s3'\naccess_key=\"a+b/c==#1\"\n",
           "; old\n[other]\ntype = s3\naccess_key = `a+b/c==#1`\n",
           "[first]\ntype = local\n\n[ blob ]\ntype = s3\naccess_key = a+b/c==#1\n[last]\n",
           "--------------------\n[s]\ntype = s3\naccess_key = a+b/c==#1\n--------------------\n",
       }) {
    EXPECT_EQ(settingsIn(text), "type=s3|access_key=a+b/c==#1|") << text;
  }
}

TEST(SecretSettings, QuotesThatBelongToAValueStay) {
  EXPECT_EQ(settingsIn("[a]\ntype = \"http\"\npass = `\"x\" #`\n"), "type=http|pass=\"x\" #|");
  EXPECT_EQ(settingsIn("type=http\nheaders=\"a\",\"b\"\nempty=\n"),
            "type=http|headers=\"a\",\"b\"|empty=|");
}

TEST(SecretSettings, AnErrorNamesTheLineAndNoValue) {
  EXPECT_EQ(settingsIn("type=s3\nhunter2\n"),
            "line 2: is not KEY=VALUE; a value must be on one line");
  EXPECT_EQ(settingsIn("type=s3\nkey=a\nKEY=b\n"), "line 3: repeats an earlier line's setting");
  EXPECT_EQ(settingsIn("key=a\n[blob]\ntype=s3\n"), "line 1: lies in no section");
  EXPECT_EQ(settingsIn("[a]\n[a]\n"), "line 2: the section \"a\" is given twice");
  EXPECT_EQ(settingsIn("[a]\ntype=s3\n[b]\ntype=s3\n"),
            "it has no section \"blob\"; give --section with one of \"a\", \"b\"");
  EXPECT_TRUE(settingsIn("[a]\ntype=s3\n", "b", true).starts_with("it has no section \"b\""));
  EXPECT_TRUE(settingsIn("type=s3  # ours\n").starts_with("line 1: may end in a comment"));
  EXPECT_TRUE(settingsIn("key=a\n").starts_with("it needs the setting `type`"));
  EXPECT_TRUE(settingsIn("# x\n\nRCLONE_ENCRYPT_V0:\nabc=\n").starts_with("it is encrypted"));
  EXPECT_TRUE(settingsIn({"\xff\xfet\0y\0", 6}).starts_with("it is not UTF-8"));
  EXPECT_EQ(settingsIn("\n"), "it has no settings");
}

}  // namespace
}  // namespace rota
