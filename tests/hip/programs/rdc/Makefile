HIPFLAGS = --arch rv32 -O2 -fgpu-rdc
include $(PREFIX)/share/kernspect/kernspect.mk

program: main.o libparts.a
	$(HIPCC) main.o -L. -lparts -Wl,--gc-sections -o $@

libparts.a: unused.o functions.o kernels.o
	$(AR) rcs $@ $^
