// MXNet's symbol JSON. docs/formats.md describes it.
#pragma once

#include <string>
#include <string_view>

#include "executor/graph/symbol.h"

namespace mxnet {

// MXNet's files have most control characters as they are, which JSON does not allow. SaveSymbol
// does as MXNet does, since that reads nothing else.
std::string WithControlsEscaped(std::string_view text);

// Laid out as MXNet 1.9.1 does it. `remove_amp_cast` leaves out amp_cast and amp_multicast nodes.
std::string SymbolToJson(const Symbol& symbol, bool remove_amp_cast);

// Reads what MXNet 0.8 to 2.0 wrote, and upgrades the older forms.
Symbol SymbolFromJson(std::string_view text);

// These two name the file in their errors. A save that fails leaves the old file whole.
void SaveSymbol(const std::string& path, const Symbol& symbol, bool remove_amp_cast);
Symbol LoadSymbol(const std::string& path);

}  // namespace mxnet
