#pragma once

#include <string>
#include <string_view>

namespace mxnet {

// `text` without the passwords and queries of the addresses in it, since a query may be a
// signature. Every error and warning passes through this, so a message may quote any path.
std::string HideSecrets(std::string_view text);

}  // namespace mxnet
