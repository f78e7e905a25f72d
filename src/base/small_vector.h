#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <utility>

namespace mxnet {

// A vector that holds up to N items without allocating. Shapes and operand lists are built for
// every operator call, where a heap allocation costs more than a small kernel.
template <class T, size_t N>
class SmallVector {
 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  SmallVector() {}  // NOLINT(modernize-use-equals-default): `= default` would zero the buffer.
  explicit SmallVector(size_t count, const T& value = T()) { resize(count, value); }
  SmallVector(std::initializer_list<T> items) : SmallVector(items.begin(), items.end()) {}
  template <std::input_iterator Iterator>
  SmallVector(Iterator first, Iterator last) {
    for (; first != last; ++first) emplace_back(*first);
  }
  SmallVector(const SmallVector& other) { CopyFrom(other); }
  SmallVector(SmallVector&& other) noexcept { TakeFrom(other); }
  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) {
      clear();
      CopyFrom(other);
    }
    return *this;
  }
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this != &other) {
      Release();
      TakeFrom(other);
    }
    return *this;
  }
  ~SmallVector() { Release(); }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](size_t index) { return *At(index); }
  const T& operator[](size_t index) const { return *At(index); }
  T& front() { return *At(0); }
  const T& front() const { return *At(0); }
  T& back() { return *At(size_ - 1); }
  const T& back() const { return *At(size_ - 1); }

  template <class... Args>
  T& emplace_back(Args&&... args) {
    if (size_ < capacity_) return *std::construct_at(data_ + size_++, std::forward<Args>(args)...);
    T item(std::forward<Args>(args)...);  // The arguments may point into the old buffer.
    reserve(size_t{2} * capacity_);
    return *std::construct_at(data_ + size_++, std::move(item));
  }
  void push_back(const T& item) { emplace_back(item); }
  void push_back(T&& item) { emplace_back(std::move(item)); }
  void pop_back() { std::destroy_at(data_ + --size_); }
  void insert(const T* position, const T& item) {
    const ptrdiff_t index = position - data_;
    push_back(item);
    std::rotate(begin() + index, end() - 1, end());
  }
  void erase(const T* position) {
    T* gap = data_ + (position - data_);
    std::move(gap + 1, end(), gap);
    pop_back();
  }
  void resize(size_t count, const T& value = T()) {
    while (size_ > count) pop_back();
    while (size_ < count) push_back(value);
  }
  void clear() {
    std::destroy(begin(), end());
    size_ = 0;
  }
  void reserve(size_t capacity) {
    if (capacity <= capacity_) return;
    T* larger = std::allocator<T>().allocate(capacity);
    std::uninitialized_move(begin(), end(), larger);
    const uint32_t count = size_;
    Release();
    data_ = larger;
    size_ = count;
    capacity_ = static_cast<uint32_t>(capacity);
  }

  friend bool operator==(const SmallVector& left, const SmallVector& right) {
    return std::equal(left.begin(), left.end(), right.begin(), right.end());
  }

 private:
  T* At(size_t index) const {
    assert(index < size_);  // A sanitizer cannot see an overrun of the inline storage.
    return data_ + index;
  }

  T* inline_data() { return reinterpret_cast<T*>(buffer_); }
  void Release() {
    clear();
    if (data_ != inline_data()) std::allocator<T>().deallocate(data_, capacity_);
    data_ = inline_data();
    capacity_ = N;
  }
  void CopyFrom(const SmallVector& other) {
    reserve(other.size_);
    for (const T& item : other) std::construct_at(data_ + size_++, item);
  }
  void TakeFrom(SmallVector& other) {
    if (other.data_ == other.inline_data()) {
      for (T& item : other) std::construct_at(data_ + size_++, std::move(item));
      other.clear();
    } else {
      data_ = std::exchange(other.data_, other.inline_data());
      size_ = std::exchange(other.size_, 0);
      capacity_ = std::exchange(other.capacity_, N);
    }
  }

  T* data_ = inline_data();
  uint32_t size_ = 0;
  uint32_t capacity_ = N;
  alignas(T) std::byte buffer_[N * sizeof(T)];  // NOLINT(bugprone-sizeof-expression)
};

}  // namespace mxnet
