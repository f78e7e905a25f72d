#include "kvstore/store.h"

#include <algorithm>

#include "kvstore/local_store.h"

namespace mxnet::kvstore {

std::string ToString(const Key& key) {
  if (const auto* integer = std::get_if<LongInteger>(&key)) return integer->digits;
  return key.name() != nullptr ? Text("'", *key.name(), "'") : Text(*key.number());
}

std::unique_ptr<Store> Create(std::string_view type) {
  std::string name(type);
  for (char& letter : name) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  const auto starts_with_any = [&](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
  };
  if (starts_with_any({"dist", "horovod", "byteps"})) {
    throw Unavailable(
        Text("the store '", name, "' trains across machines, which is not available"));
  }
  Require(starts_with_any({"local", "device", "nccl"}), "the store '", name,
          "' is not available; the names are local, device, nccl");
  return MakeLocalStore(std::move(name));
}

}  // namespace mxnet::kvstore
