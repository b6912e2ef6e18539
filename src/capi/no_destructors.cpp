// The shared library never destroys its static variables. A program may end while its kernels are still
// running, or launch one from the destructor of a static variable of its own, and both need our tables.
//
// The compiler registers each such destructor with __cxa_atexit, and the linker's --wrap sends those calls
// here.

// NOLINTNEXTLINE(readability-identifier-naming): the linker names it
extern "C" int __wrap___cxa_atexit(void (*)(void*), void*, void*) {
  return 0;
}
