// An object for each thread that is still there while the program exits.
//
// The main thread's `thread_local` objects are destroyed before any static one, and a program may launch a
// kernel from the destructor of one of those. A key's destructor runs only for a thread that ends before the
// process.
#pragma once

#include <pthread.h>

namespace kernspect {

// Each type has one object in each thread, so give each use a type of its own.
template <class T>
T& per_thread() {
  thread_local T* own = nullptr;
  if (own != nullptr) return *own;
  static const pthread_key_t kKey = [] {
    pthread_key_t key{};
    ::pthread_key_create(&key, [](void* object) {
      delete static_cast<T*>(object);
      own = nullptr;
    });
    return key;
  }();
  own = new T();
  ::pthread_setspecific(kKey, own);
  return *own;
}

}  // namespace kernspect
