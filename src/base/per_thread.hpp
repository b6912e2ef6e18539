// Gives each thread an object that, unlike a `thread_local` one, is still there while the program exits.
//
// A program may launch a kernel from the destructor of a static variable. By then, exit() has destroyed the
// main thread's `thread_local` objects. The destructor of a pthread key runs only for a thread that ends
// before the process does, so the objects here are owned by such a key.
#pragma once

#include <pthread.h>

namespace kernspect {

// Returns the calling thread's T. There is one for each type, so give each use a type of its own.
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
