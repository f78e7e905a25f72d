#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "base/stream.h"

namespace mxnet {

// Throws a FileError, "cannot ACTION: CAUSE", with the cause that errno gives.
void RequireSuccess(bool succeeded, std::string_view action);

// Owns an open file.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  // A pipe keeps this waiting until its other end is opened.
  static Descriptor Open(const std::string& path, int flags, std::string_view action);
  // A file without a name, in the folder for temporary files.
  static Descriptor Temporary();

  int number() const { return number_; }
  void Write(std::string_view bytes) const;
  // Unlike the destructor, it reports what a network file system could not store.
  void Close();

 private:
  int number_;
};

// A pipe has no size and cannot seek, so it is read whole.
std::unique_ptr<InputStream> ReadFrom(Descriptor file);

}  // namespace mxnet
