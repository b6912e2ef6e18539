# A front door to CMake that first installs any Debian packages that are missing.
.PHONY: all demo test bench clean

# Lets ccache share results between checkouts.
export CCACHE_BASEDIR ?= $(CURDIR)

CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)

all:
	@scripts/install-deps.sh build
	@scripts/install-deps.sh jit || echo "Without LLVM 19 there is no JIT, and the CPU device only interprets."
	@test -f build/build.ninja || cmake --preset release -DKERNSPECT_BUILD_TESTS=OFF $(CMAKE_FLAGS)
	cmake --build --preset release -j $(JOBS) --target kernspect_programs

demo: all
	build/bin/kernspect inspect examples/squares.ptx
	build/bin/kernspect run examples/squares.ptx squares --grid 4 --block 256 1000 0.5 'f32[1000]'

test:
	@scripts/install-deps.sh build jit test
	cmake --preset release -DKERNSPECT_BUILD_TESTS=ON $(CMAKE_FLAGS)
	cmake --build --preset release -j $(JOBS)
	ctest --preset release

bench:
	@scripts/install-deps.sh build jit test bench
	cmake --preset release -DKERNSPECT_BUILD_TESTS=ON $(CMAKE_FLAGS)
	cmake --build --preset release -j $(JOBS) --target kernspect_cli bench_launch bench_read
	build/bin/bench_launch
	/usr/bin/python3 bench/read.py
	/usr/bin/python3 bench/scale.py
	/usr/bin/python3 bench/race.py

clean:
	rm -rf build build-debug build-sanitize build-threads build-fuzz build-wheel
