// Addresses, contexts, and the XML in S3's answers. They are only ever text here: nothing is
// opened.
#include "base/context.h"
#include "base/curl/wire_text.h"
#include "base/secrets.h"
#include "base/stream.h"
#include "target.h"

namespace mxnet::fuzz {
namespace {

bool ReadAddress(std::string_view text) {
  HideSecrets(text);
  const std::string path = NormalPath(text);
  if (IsRemote(text)) {
    Check(NormalPath(path) == path, "an address changes again: ", path);
    Check(path.starts_with(curl::OriginOf(path)), "an address does not start with its origin");
  }
  Check(curl::FormDecoded(curl::PercentEncoded(text)) == text, "encoding changes the text");
  Check(curl::XmlText(Text("<Key>", curl::XmlEscaped(text), "</Key>"), "Key") == text,
        "escaping changes the text");
  for (const std::string_view element : curl::XmlElements(text, "Contents")) {
    curl::FormDecoded(curl::XmlText(element, "Key"));
    Check(curl::ParseCount(curl::XmlText(element, "Size")).value_or(0) >= 0, "a size is negative");
  }
  if (Context context; text.ends_with(')') && Accepts([&] { context = Context::Parse(text); })) {
    Check(Context::Parse(Text(context)) == context, "a context changes if written again");
  }
  return true;
}

[[maybe_unused]] const bool kAddresses = Register({"addresses", ReadAddress});

}  // namespace
}  // namespace mxnet::fuzz
