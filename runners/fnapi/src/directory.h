// How an incoming call finds what it names.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>

namespace joist::internal {

// Shared objects by unique id. Thread-safe. Must outlive its listings.
template <typename T>
class Directory {
 public:
  // Keeps an object findable while it lives.
  class Listing {
   public:
    Listing(Directory& directory, std::string id, std::shared_ptr<T> object)
        : directory_(directory), id_(std::move(id)) {
      const absl::MutexLock lock(&directory_.mutex_);
      directory_.objects_.emplace(id_, std::move(object));
    }
    Listing(const Listing&) = delete;
    Listing& operator=(const Listing&) = delete;

    ~Listing() {
      const absl::MutexLock lock(&directory_.mutex_);
      directory_.objects_.erase(id_);
    }

    const std::string& id() const { return id_; }

   private:
    Directory& directory_;
    const std::string id_;
  };

  // Null if the id is not listed.
  std::shared_ptr<T> Find(const std::string& id) const {
    const absl::MutexLock lock(&mutex_);
    const auto entry = objects_.find(id);
    return entry == objects_.end() ? nullptr : entry->second;
  }

 private:
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, std::shared_ptr<T>> objects_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace joist::internal
