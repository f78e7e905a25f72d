#include "base/curl/remote_input.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/curl/wire_text.h"
#include "base/stream/buffered_input.h"
#include "base/stream/descriptor.h"

namespace mxnet::curl {
namespace {

// The least takes far less time to send than a request takes to start, and holds a typical image.
// The most makes that start a small part of the whole.
constexpr BufferedInput::ReadAhead kReadAhead = {.least = 256 << 10, .most = 16 << 20};

constexpr int kPartialContent = 206;
constexpr int kRangeNotSatisfiable = 416;

Request RangeRequest(int64_t offset, int64_t bytes) {
  return {.headers = {Text("Range: bytes=", offset, "-", offset + bytes - 1)}};
}

// Where a response's body lies in the file.
struct Extent {
  int64_t offset = 0;
  std::optional<int64_t> file_size;
};

Extent ExtentOf(const Response& response) {
  if (response.status != kPartialContent) return {0, ParseCount(response.Header("content-length"))};
  const std::string range = response.Header("content-range");  // bytes FIRST-LAST/SIZE
  const size_t first = range.find_first_of(" =") + 1;
  const auto offset = ParseCount(range.substr(first, range.find('-') - first));
  if (!offset) throw FileError(EIO, Text("cannot read: the server sent the range '", range, "'"));
  return {*offset, ParseCount(range.substr(range.find('/') + 1))};
}

std::string VersionOf(const Response& response) {
  const std::string tag = response.Header("etag");
  return tag.empty() ? response.Header("last-modified") : tag;
}

[[noreturn]] void FailOnChange() {
  throw FileError(ESTALE, "the file changed while it was being read");
}

class RemoteInput final : public BufferedInput {
 public:
  RemoteInput(Sender send, int64_t size, std::string version, std::string start)
      : BufferedInput(size, kReadAhead, std::move(start)),
        send_(std::move(send)),
        version_(std::move(version)) {}

 private:
  void ReadRange(int64_t offset, char* data, int64_t bytes) override {
    Retries retries("read");
    for (int64_t done = 0; done < bytes;) {
      int64_t count = 0;
      Response response = TryRange(offset + done, data + done, bytes - done, count);
      if (response.status == kRangeNotSatisfiable) FailOnChange();
      done += count;
      if (count > 0) {
        retries.NoteProgress();
        continue;
      }
      if (response.succeeded()) response.breakdown = "the server sent none of the bytes asked for";
      retries.After(response);
    }
  }

  // Counts the bytes that came in `count`. They are good even if the exchange then broke down.
  Response TryRange(int64_t offset, char* data, int64_t bytes, int64_t& count) const {
    Request request = RangeRequest(offset, bytes);
    int64_t position = -1;  // In the file, of the next byte to come.
    request.receive = [&](const Response& head, std::string_view piece) {
      if (position < 0) {
        const Extent extent = ExtentOf(head);
        if (VersionOf(head) != version_ || extent.file_size.value_or(size()) != size()) {
          FailOnChange();
        }
        if (extent.offset > offset) return false;
        position = extent.offset;
      }
      // A cache may answer with the whole file, though it honoured a range before.
      const int64_t skipped = std::min(offset + count - position, std::ssize(piece));
      const int64_t taken = std::min(std::ssize(piece) - skipped, bytes - count);
      std::memcpy(data + count, piece.data() + skipped, taken);
      count += taken;
      position += std::ssize(piece);
      return position <= offset + bytes;
    };
    return send_(std::move(request));
  }

  const Sender send_;
  const std::string version_;
};

// A body of any length: in memory while it is small, and then in a temporary file.
struct Spool {
  void Add(std::string_view piece) {
    bytes += piece;
    if (std::ssize(bytes) <= kReadAhead.most / 2) return;
    if (!file) file = Descriptor::Temporary();
    file->Write(bytes);
    bytes.clear();
  }

  std::string bytes;
  std::optional<Descriptor> file;
};

Response Download(const Sender& send, Request request, Spool& spool) {
  request.receive = [&](const Response& /*head*/, std::string_view piece) {
    spool.Add(piece);
    return true;
  };
  for (Retries retries("read");;) {
    spool = {};
    Response response = send(request);
    if (response.succeeded() || response.status == kRangeNotSatisfiable) return response;
    retries.After(response);
  }
}

}  // namespace

std::unique_ptr<InputStream> OpenRemote(Sender send) {
  // One request gives the size, the version and the start, which is all of a small file.
  Spool spool;
  Response response = Download(send, RangeRequest(0, kReadAhead.least), spool);
  if (response.status == kPartialContent) {
    const auto [offset, size] = ExtentOf(response);
    if (offset == 0 && size && std::ssize(spool.bytes) <= *size && !spool.file) {
      return std::make_unique<RemoteInput>(std::move(send), *size, VersionOf(response),
                                           std::move(spool.bytes));
    }
    response = Download(send, {}, spool);
    if (response.status != 200) FailWith(response, "read");
  }
  // Here is the whole file: the server ignores ranges, or the file is empty and so has none.
  if (spool.file) {
    spool.file->Write(spool.bytes);
    return ReadFrom(std::move(*spool.file));
  }
  const int64_t size = std::ssize(spool.bytes);
  return std::make_unique<RemoteInput>(std::move(send), size, "", std::move(spool.bytes));
}

std::optional<int64_t> RemoteSize(const Sender& send) {
  Request request = RangeRequest(0, 1);
  request.receive = [](const Response& head, std::string_view /*piece*/) {
    return head.status == kPartialContent;
  };
  for (Retries retries("read");;) {
    const Response response = send(request);
    if (response.status == 404 || response.status == 410) return std::nullopt;
    if (response.status == kRangeNotSatisfiable) return 0;
    if (response.succeeded()) {
      const std::optional<int64_t> size = ExtentOf(response).file_size;
      return size ? *size : OpenRemote(send)->size();
    }
    retries.After(response);
  }
}

}  // namespace mxnet::curl
