#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace rota {

/// A list whose spare room stays where it was last edited, so that an edit costs its distance from
/// the previous one, and not the list's length.
template <typename T>
class GapVector {
 public:
  /// Enough for a range-based `for`.
  struct Iterator {
    const GapVector* list;
    std::size_t index;

    const T& operator*() const { return (*list)[index]; }
    void operator++() { ++index; }
    bool operator==(const Iterator&) const = default;
  };

  GapVector() = default;
  GapVector(std::vector<T> items) : slots_(std::move(items)) {}
  GapVector(std::initializer_list<T> items) : slots_(items) {}

  // A list that was moved from has no slots, whatever its gap was.
  std::size_t size() const { return slots_.empty() ? 0 : slots_.size() - gapSize_; }
  bool empty() const { return size() == 0; }
  const T& operator[](std::size_t index) const { return slots_[slotOf(index)]; }
  T& operator[](std::size_t index) { return slots_[slotOf(index)]; }
  const T& front() const { return (*this)[0]; }
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size()}; }

  void insert(std::size_t index, T item) {
    if (gapSize_ == 0 || slots_.empty()) {
      gap_ = slots_.size();
      gapSize_ = std::max<std::uint32_t>(gap_ / 2, 1);
      slots_.resize(gap_ + gapSize_);
    }
    moveGapTo(index);
    slots_[gap_++] = std::move(item);
    --gapSize_;
  }

  void erase(std::size_t index) {
    moveGapTo(index);
    ++gapSize_;
  }

  bool operator==(const GapVector& other) const {
    bool equal = size() == other.size();
    for (std::size_t index = 0; equal && index < size(); ++index) {
      equal = (*this)[index] == other[index];
    }
    return equal;
  }

 private:
  std::size_t slotOf(std::size_t index) const { return index < gap_ ? index : index + gapSize_; }

  void moveGapTo(std::size_t index) {
    T* const slots = slots_.data();
    if (gapSize_ > 0 && index < gap_) {
      std::move_backward(slots + index, slots + gap_, slots + gap_ + gapSize_);
    } else if (gapSize_ > 0) {
      std::move(slots + gap_ + gapSize_, slots + index + gapSize_, slots + gap_);
    }
    gap_ = index;
  }

  std::vector<T> slots_;
  std::uint32_t gap_ = 0;
  std::uint32_t gapSize_ = 0;
};

}  // namespace rota
