#pragma once

#include <string>

namespace rota::dashboard {

/// Of a Host header: in lower case, and without its port and brackets.
std::string hostIn(const std::string& header);

/// An IPv4 or IPv6 address.
bool isNumeric(const std::string& host);

/// For a flag. Throws std::invalid_argument.
std::string parseHostName(const std::string& text);

}  // namespace rota::dashboard
