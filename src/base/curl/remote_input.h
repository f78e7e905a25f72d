// Reading a file in ranges, from S3 or any web server.
#pragma once

#include "base/curl/http.h"
#include "base/stream.h"

namespace mxnet::curl {

// Addresses a request to one file, and sends it once.
using Sender = std::function<Response(Request)>;

std::unique_ptr<InputStream> OpenRemote(Sender send);

// Nothing, if there is no such file. It asks with GET, since a signed link allows no other method.
std::optional<int64_t> RemoteSize(const Sender& send);

}  // namespace mxnet::curl
