# The JIT's module, which alone needs LLVM. Without it the CPU device interprets everything.
option(KERNSPECT_JIT "Build the CPU device's JIT if LLVM 19 is there" ON)
