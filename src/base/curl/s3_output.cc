#include <algorithm>
#include <cerrno>

#include "base/curl/s3.h"
#include "base/curl/wire_text.h"
#include "base/stream/output.h"

namespace mxnet::curl {
namespace {

// Holds one part in memory. A file that fits in one is sent in a single request.
class S3Output final : public GuardedOutput {
 public:
  explicit S3Output(S3Object object) : object_(std::move(object)) {}
  S3Output(const S3Output&) = delete;
  S3Output& operator=(const S3Output&) = delete;
  ~S3Output() override {
    if (must_discard() && !upload_.empty()) Abort();
  }

 private:
  // S3 takes at most 10,000 parts, so they double in size after each thousand.
  size_t PartBytes() const { return size_t{8 << 20} << std::min(parts_ / 1000, 9); }

  void Append(std::string_view bytes) override {
    while (!bytes.empty()) {
      if (part_.size() == PartBytes()) SendPart();
      const size_t count = std::min(bytes.size(), PartBytes() - part_.size());
      part_ += bytes.substr(0, count);
      bytes.remove_prefix(count);
    }
  }

  void Finish() override {
    if (upload_.empty()) {
      object_.Call({.method = "PUT", .body = part_}, "", "write");
      return;
    }
    SendPart();
    const std::string list =
        Text("<CompleteMultipartUpload>", receipts_, "</CompleteMultipartUpload>");
    const Response response = object_.Call({.method = "POST", .body = list}, upload_, "write");
    RequireAnswer(response.body.find("CompleteMultipartUploadResult") != std::string::npos);
  }

  void SendPart() {
    if (upload_.empty()) {
      const std::string id =
          XmlText(object_.Call({.method = "POST"}, "uploads=", "write").body, "UploadId");
      RequireAnswer(!id.empty());
      upload_ = Text("uploadId=", PercentEncoded(id));
    }
    const std::string query = Text("partNumber=", ++parts_, "&", upload_);
    const std::string tag =
        object_.Call({.method = "PUT", .body = part_}, query, "write").Header("etag");
    RequireAnswer(!tag.empty());
    receipts_ += Text("<Part><PartNumber>", parts_, "</PartNumber><ETag>", XmlEscaped(tag),
                      "</ETag></Part>");
    part_.clear();
  }

  static void RequireAnswer(bool is_as_expected) {
    if (!is_as_expected)
      throw FileError(EIO, "cannot write: the server does not answer as S3 does");
  }

  // Parts are billed until their upload is aborted. This tries only briefly, since it may be an
  // interrupt that is waiting.
  void Abort() const {
    try {
      for (int tries = 0; tries < 2; ++tries) {
        const Response response = object_.Send({.method = "DELETE", .timeout_seconds = 3}, upload_);
        if (response.succeeded() || response.status == 404) return;
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the warning follows.
    }
    Warn(Text("s3://", object_.bucket(), "/", object_.key(),
              ": cannot abort the unfinished upload, so its parts stay in the bucket"));
  }

  const S3Object object_;
  std::string upload_;  // The query that names it, once it has begun.
  std::string part_;
  std::string receipts_;
  int parts_ = 0;
};

}  // namespace

std::unique_ptr<OutputStream> OpenS3ForWriting(S3Object object) {
  return std::make_unique<S3Output>(std::move(object));
}

}  // namespace mxnet::curl
