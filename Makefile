# A front for CMake, which builds in build/. Each target first installs the packages it lacks.

.PHONY: all demo web wheel test test-python test-install test-sanitized test-web test-arm coverage fuzz bench lint manual install clean help

all: build/build.ninja
	@cmake --build build

# The CUDA module takes long to compile for every architecture, so these two build that only where
# it can run.
BUILD_FOR_GPU = if nvidia-smi -L >/dev/null 2>&1; then cmake --build build; fi

demo: build/build.ninja
	@tools/install-deps demo
	@cmake --build build --target engine-programs
	@$(BUILD_FOR_GPU)
	@egs/prompts/run.sh

test: build/build.ninja
	@tools/install-deps test
	@cmake -B build -DLINNET_TESTS=ON --log-level=WARNING >/dev/null
	@cmake --build build --target tests
	@$(BUILD_FOR_GPU)
	@ctest --test-dir build --output-on-failure --parallel $$(nproc)

test-python:
	@tools/install-deps python
	@tools/test-python

wheel:
	@tools/install-deps python
	@tools/make-wheel

web:
	@tools/install-deps web
	@tools/make-web

test-web: all web
	@tools/install-deps test-web
	@PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3 -m pytest -q -p no:cacheprovider tests/web

test-arm:
	@tools/test-arm

test-install: all
	@tools/test-install

test-sanitized:
	@tools/test-sanitized address
	@tools/test-sanitized thread

coverage:
	@tools/coverage

fuzz:
	@tools/fuzz/run $(or $(SECONDS_EACH),300)

manual: all
	@tools/install-deps test bench
	@tools/manual/update

bench: all $(if $(CORPUS),wheel web)
	@tools/install-deps bench
	@tools/bench/main.py --corpus="$(CORPUS)" --peers="$(PEERS)" --onnxruntime="$(ONNXRUNTIME)" \
	  --kaldi="$(KALDI)" --only="$(ONLY)"

lint:
	@tools/lint

install: all
	@cmake --install build

clean:
	rm -rf build

help:
	@echo "make                 build the library and the programs, into build/lib and build/bin"
	@echo "make demo            train a recogniser on recorded speech, and print what it hears"
	@echo "make web             build the WebAssembly module and its page, into build/web"
	@echo "make wheel           build a Python wheel that needs no system package, into build/dist"
	@echo "make test            build and run the tests"
	@echo "make test-python     build the Python package in an environment of its own, and test it"
	@echo "make test-install    install to a temporary folder, and build the examples against it"
	@echo "make test-sanitized  run the tests under AddressSanitizer, UBSan and ThreadSanitizer"
	@echo "make test-web        test the module in Node, and its page in Chromium"
	@echo "make test-arm        cross-build the runtime for aarch64, and test it under QEMU"
	@echo "make coverage        count the lines of each folder that make test and make test-python run"
	@echo "make fuzz            fuzz each reader for 5 minutes, or for SECONDS_EACH=N"
	@echo "make manual          generate the manual's pages of components and programs"
	@echo "make bench           time Linnet beside its peers; docs/performance.md has the settings"
	@echo "make lint            check the code's format and style"
	@echo "make install         install under the prefix given to ./configure"
	@echo "make clean           remove the build folder, and with it the configuration"

.PHONY: packages
packages:
	@tools/install-deps

build/build.ninja: | packages
	@./configure
