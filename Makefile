# A front door to CMake that first installs any Debian packages that are missing.
.PHONY: all demo test test-long test-packaging test-triton test-threads test-dotnet sanitize wheel nuget bench clean

# Lets ccache share results between checkouts.
export CCACHE_BASEDIR ?= $(CURDIR)

CMAKE_FLAGS ?=
NEWER_TRITONS = 3.7.1 3.8.0 3.9.0
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
CONFIGURE = cmake --preset release $(if $(wildcard build/build.ninja),,-DKERNSPECT_BUILD_TESTS=OFF) $(CMAKE_FLAGS)

# With no nvcc on the machine, NVIDIA's own packages from PyPI are installed in .cuda.
OWN_NVCC = $(CURDIR)/.cuda/bin/nvcc
NVCC ?= $(or $(shell PATH="$$PATH:/usr/local/cuda/bin" command -v nvcc),$(OWN_NVCC))

all:
	@scripts/install-deps.sh build
	@scripts/install-deps.sh jit hip || echo "Without LLVM and Clang 19 there is no JIT and no kernspect-hipcc."
	$(CONFIGURE)
	cmake --build --preset release -j $(JOBS) --target kernspect_programs

.PHONY: core install nvcc docs test-guides

# The command and its libraries, without kernspect-hipcc and the toolchain that it needs.
core:
	@scripts/install-deps.sh build
	@scripts/install-deps.sh jit || echo "Without LLVM 19 there is no JIT."
	$(CONFIGURE)
	cmake --build --preset release -j $(JOBS) --target kernspect_cli

# This includes kernspect-hipcc only where its toolchain is there already, as it is after `make`.
install: core
	@scripts/install-deps.sh man
	cmake --build --preset release -j $(JOBS) --target kernspect_programs
	cmake --install build --prefix "$(PREFIX)"

nvcc: $(OWN_NVCC)

$(OWN_NVCC):
	@scripts/install-deps.sh nvcc
	scripts/install-nvcc.sh .cuda

demo: core
	@scripts/demo.sh "$(NVCC)"

docs: core
	@scripts/install-deps.sh man docs
	scripts/build-docs.sh build/docs

# Follows each guide word for word in a clone of the last commit, downloads and all.
test-guides:
	@scripts/install-deps.sh test
	KERNSPECT_FOLLOW_GUIDES=1 /usr/bin/python3 -B -m pytest -q tests/test_manual.py -k word_for_word

# The tests take an nvcc on the PATH for a whole toolkit, and .cuda has only the compiler.
test: export PATH := $(subst $(CURDIR)/.cuda/bin:,,$(PATH))
test:
	@scripts/install-deps.sh build jit hip test
	@$(MAKE) --no-print-directory .venv/has-nanobind
	cmake --preset release -DKERNSPECT_BUILD_TESTS=ON $(CMAKE_FLAGS)
	cmake --build --preset release -j $(JOBS)
	ctest --preset release

# The same with more seeds, and with the tests that take too long for CI.
test-long: export KERNSPECT_LONG = 1
test-long: test

test-packaging: .venv/installed test
	@scripts/install-deps.sh package
	scripts/test-packaging.sh

# The tests of the backend and of `export`, with each newer version of Triton than the one that `make test` uses.
test-triton: .venv/installed $(NEWER_TRITONS:%=.venv/triton-%)
	for version in $(NEWER_TRITONS); do \
	  KERNSPECT_TOOLS_PYTHON=$(CURDIR)/.venv/bin/python PYTHONPATH=$(CURDIR)/.venv/triton-$$version \
	    /usr/bin/python3 -B -m pytest -q -n auto -k triton tests/clients tests/sidecar || exit 1; \
	done

.venv/triton-%: | .venv/installed
	.venv/bin/pip install --quiet --disable-pip-version-check --no-deps --target $@ triton==$*

wheel:
	@scripts/install-deps.sh build jit package
	scripts/build-wheel.sh dist

# With no `dotnet` on the PATH, the .NET SDK is installed in .dotnet, from conda-forge.
OWN_DOTNET = $(CURDIR)/.dotnet/lib/dotnet/dotnet
DOTNET ?= $(or $(shell command -v dotnet),$(OWN_DOTNET))
nuget test-dotnet: export DOTNET_CLI_TELEMETRY_OPTOUT = 1
nuget test-dotnet: export DOTNET_NOLOGO = 1

$(OWN_DOTNET):
	@command -v micromamba > /dev/null || { echo "Install the .NET 10 SDK, or micromamba to fetch it with." >&2 && false; }
	micromamba create --yes --quiet --prefix $(CURDIR)/.dotnet --override-channels --channel conda-forge dotnet-sdk=10.0

nuget: $(filter $(OWN_DOTNET),$(DOTNET))
	$(DOTNET) pack dotnet --output dist --disable-build-servers

test-dotnet: nuget
	@scripts/install-deps.sh test
	cmake --build build -j $(JOBS) --target kernspect_cli
	DOTNET=$(DOTNET) KERNSPECT_NUGET=$(CURDIR)/dist /usr/bin/python3 -B -m pytest -q tests/dotnet

# The sanitizers of GCC 12 cannot cope with the address randomisation of newer kernels.
RUN_FIXED = $(shell setarch -R true 2> /dev/null && echo setarch -R)

sanitize: .venv/has-nanobind
	@scripts/install-deps.sh build jit test
	cmake --preset sanitize
	cmake --build --preset sanitize -j $(JOBS)
	$(RUN_FIXED) ctest --preset sanitize

test-threads: .venv/has-nanobind
	@scripts/install-deps.sh build jit test
	cmake --preset threads
	cmake --build --preset threads -j $(JOBS)
	printf '%s\n' exec api dropin | xargs -P $(JOBS) -I {} $(RUN_FIXED) build-threads/bin/{}_tests --gtest_brief=1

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
bench: .venv/installed .venv/triton-3.9.0
	@scripts/install-deps.sh build jit test bench
	cmake --preset release -DKERNSPECT_BUILD_TESTS=ON $(CMAKE_FLAGS)
	cmake --build --preset release -j $(JOBS) --target kernspect_cli _native bench_launch bench_load bench_read bench_small_launch
	build/bin/bench_launch
	build/bin/bench_small_launch
	/usr/bin/python3 bench/read.py
	/usr/bin/python3 bench/scale.py
	/usr/bin/python3 bench/race.py
	/usr/bin/python3 bench/everyday.py
	PYTHONPATH=.venv/triton-3.9.0 /usr/bin/python3 bench/clients.py
	/usr/bin/python3 bench/programs.py
	/usr/bin/python3 bench/checks.py

clean:
	rm -rf build build-debug build-sanitize build-threads build-fuzz build-lint build-wheel dist
