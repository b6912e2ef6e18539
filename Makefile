# A front door to CMake that first installs any Debian packages that are missing.
.PHONY: all demo test sanitize bench clean

# Lets ccache share results between checkouts.
export CCACHE_BASEDIR ?= $(CURDIR)

CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)
NVCC ?= $(shell PATH="$$PATH:/usr/local/cuda/bin" command -v nvcc)

all:
	@scripts/install-deps.sh build
	@scripts/install-deps.sh jit hip || echo "Without LLVM and Clang 19 there is no JIT and no kernspect-hipcc."
	cmake --preset release $(if $(wildcard build/build.ninja),,-DKERNSPECT_BUILD_TESTS=OFF) $(CMAKE_FLAGS)
	cmake --build --preset release -j $(JOBS) --target kernspect_programs

demo: all
	build/bin/kernspect inspect examples/squares.ptx
	build/bin/kernspect run examples/squares.ptx squares --grid 4 --block 256 1000 0.5 'f32[1000]'
ifneq ($(NVCC),)
	$(NVCC) -lineinfo examples/program/smooth.cu -o build/smooth
	build/bin/kernspect exec build/smooth
endif

test:
	@scripts/install-deps.sh build jit hip test
	@$(MAKE) --no-print-directory .venv/has-nanobind
	cmake --preset release -DKERNSPECT_BUILD_TESTS=ON $(CMAKE_FLAGS)
	cmake --build --preset release -j $(JOBS)
	ctest --preset release

# The sanitizers of GCC 12 cannot cope with the address randomisation of newer kernels.
sanitize: .venv/has-nanobind
	@scripts/install-deps.sh build jit test
	cmake --preset sanitize
	cmake --build --preset sanitize -j $(JOBS)
	$(shell setarch -R true 2> /dev/null && echo setarch -R) ctest --preset sanitize

# Debian 12 has no nanobind, which the Python package is built with.
.venv/has-nanobind: requirements-dev.txt
	/usr/bin/python3 -m venv .venv
	.venv/bin/pip install --quiet --disable-pip-version-check -c requirements-dev.txt nanobind
	@touch $@

# The linters, and the peers that tests and benchmarks compare with.
.venv/installed: requirements-dev.txt
	@scripts/install-deps.sh lint
	/usr/bin/python3 -m venv .venv
	.venv/bin/pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	@touch $@ .venv/has-nanobind

bench: export KERNSPECT_TOOLS_PYTHON ?= $(CURDIR)/.venv/bin/python
bench: export CUOBJDUMP ?= $(shell echo $(CURDIR)/.venv/lib/python*/site-packages/nvidia/cu13/bin/cuobjdump)
bench: .venv/installed
	@scripts/install-deps.sh build jit test bench
	cmake --preset release -DKERNSPECT_BUILD_TESTS=ON $(CMAKE_FLAGS)
	cmake --build --preset release -j $(JOBS) --target kernspect_cli bench_launch bench_load bench_read bench_small_launch
	build/bin/bench_launch
	build/bin/bench_small_launch
	/usr/bin/python3 bench/read.py
	/usr/bin/python3 bench/scale.py
	/usr/bin/python3 bench/race.py
	/usr/bin/python3 bench/everyday.py
	/usr/bin/python3 bench/triton_race.py
	/usr/bin/python3 bench/programs.py
	/usr/bin/python3 bench/checks.py

clean:
	rm -rf build build-debug build-sanitize build-threads build-fuzz build-lint build-wheel
