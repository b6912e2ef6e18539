PREFIX ?= /usr/local
include $(PREFIX)/share/kernspect/kernspect.mk

all: scale by_handle

scale: scale.o kernels.o
	$(HIPCC) $^ -o $@

by_handle: by_handle.cpp kernels_stub.cpp
	$(HIPCC) $^ -o $@

-include $(wildcard *.d)
