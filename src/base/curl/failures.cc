// What a failed exchange means, and whether to try it again.
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <random>

#include "base/curl/http.h"
#include "base/curl/wire_text.h"
#include "base/settings.h"
#include "base/stream.h"
#include "base/wait.h"

namespace mxnet::curl {
namespace {

constexpr int64_t kFirstPauseMs = 100;
constexpr int64_t kLongestPauseMs = 20'000;

bool MayPass(const Response& failure) {
  if (failure.is_hopeless) return false;
  if (failure.status < 400) return !failure.breakdown.empty();
  if (failure.status == 408 || failure.status == 429) return true;
  if (failure.status >= 500) return failure.status != 501 && failure.status != 505;
  return XmlText(failure.body, "Code") == "RequestTimeout";
}

int ErrnoOf(const Response& failure) {
  if (failure.status == 404 || failure.status == 410) return ENOENT;
  if (failure.status == 401 || failure.status == 403) return EACCES;
  return failure.breakdown.starts_with("timed out") ? ETIMEDOUT : EIO;
}

// The rest of S3's answer may repeat the request, with its token, so it is never shown.
std::string CauseOf(const Response& failure) {
  if (failure.status < 400 && !failure.breakdown.empty()) return failure.breakdown;
  std::string cause = Text("the server answered ", failure.status);
  const std::string code = XmlText(failure.body, "Code");
  if (!code.empty()) {
    return Text(cause, ", ", code.substr(0, 100), " (",
                XmlText(failure.body, "Message").substr(0, 300), ")");
  }
  if (ErrnoOf(failure) == ENOENT) cause += ", no such file";
  if (ErrnoOf(failure) == EACCES) cause += ", access denied";
  return cause;
}

void Pause(int64_t milliseconds) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point end = Clock::now() + std::chrono::milliseconds(milliseconds);
  WaitInSteps([&] {
    poll(nullptr, 0, 20);
    return Clock::now() >= end;
  });
}

}  // namespace

void FailWith(const Response& response, std::string_view action) {
  throw FileError(ErrnoOf(response),
                  Text("cannot ", action, ": ", CauseOf(response), response.advice));
}

void Retries::After(const Response& failure) {
  if (!MayPass(failure)) FailWith(failure, action_);
  if (++failures_ > GetSetting(Setting::kRemoteRetries)) {
    FailWith(failure, failures_ > 1 ? Text(action_, " in ", failures_, " tries") : Text(action_));
  }
  const int64_t longest = kFirstPauseMs << std::min<int64_t>(failures_ - 1, 8);
  // At random, so that the workers of a job do not all come back at once.
  const int64_t pause = longest / 2 + std::random_device()() % (longest / 2);
  const int64_t asked_seconds = ParseCount(failure.Header("retry-after")).value_or(0);
  Pause(
      std::min(std::max(pause, 1000 * std::min(asked_seconds, kLongestPauseMs)), kLongestPauseMs));
}

}  // namespace mxnet::curl
